//! Tests that run the real binary. Slow ones are in submodules named `full`, which only the full tier runs.

pub mod harness;

mod all;
mod automation;
mod aws;
mod azure;
mod backends;
mod command_line;
mod config;
mod crash;
mod fleet;
mod languages;
mod lifecycle;
mod microsoft_clients;
mod new;
mod plugins;
mod rules;
mod rust_sdk;
mod sandbox;
mod state;
mod yaml;
