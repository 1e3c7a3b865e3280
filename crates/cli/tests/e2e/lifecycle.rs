//! Resource options and the order of steps.
