//! Reading a platform, and running its projects in order.
#![allow(clippy::unwrap_used, reason = "a failure here fails the test")]

mod reading;
mod running;
