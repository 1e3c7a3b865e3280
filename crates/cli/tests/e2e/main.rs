//! Tests that run the real binary. Slow ones are in submodules named `full`, which only the full tier runs.

#![allow(clippy::unwrap_used, reason = "a failure in a helper fails the test")]

pub mod harness;

mod all;
mod automation;
mod aws;
mod azure;
mod backends;
mod benchmark;
mod canary;
mod command_line;
mod config;
mod crash;
mod display;
mod fleet;
mod helm;
mod kubeconfig;
mod kubernetes;
mod languages;
mod lifecycle;
mod manual;
mod microsoft_clients;
mod new;
mod plans;
mod plugins;
mod rules;
mod runs;
mod rust_sdk;
mod sandbox;
mod state;
mod takeover;
mod yaml;
