//! What the tests are built from: a model cloud, scripted programs, and a stack to run them on.

mod cloud;
mod package;
mod script;
mod stack;

pub(crate) use cloud::{Cloud, Mishap};
pub(crate) use script::{BLIND, Declaration, Script, UPSERT, component, provider, resource, script};
pub(crate) use stack::{Report, Stack, named, urn};
