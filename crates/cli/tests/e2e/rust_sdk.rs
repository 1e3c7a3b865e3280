//! Programs written with the Rust SDK.
