//! Decides each step of a deployment, then runs it.
