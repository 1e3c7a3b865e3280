//! Evaluates YAML programs.
