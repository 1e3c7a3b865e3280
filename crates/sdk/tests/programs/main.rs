//! Programs run against the mocks.

mod config;
mod outputs;
mod resources;

use purlin_sdk::testing::Mocks;
use purlin_sdk::{Context, Declaration, Result, declare};

const THING: &str = "test:index:Thing";

#[track_caller]
fn thing(name: &str) -> Declaration {
    declare(THING, name)
}

/// The message of the error that ends a program.
fn failure(mocks: Mocks, program: impl FnOnce(&Context) -> Result) -> String {
    mocks.run(program).expect_err("the program should fail").to_string()
}
