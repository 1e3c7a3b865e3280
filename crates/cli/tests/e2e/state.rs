//! Stacks and their state.
