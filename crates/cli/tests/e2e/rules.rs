//! Preflight rules.
