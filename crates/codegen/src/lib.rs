//! Typed Rust bindings from a provider's schema.
