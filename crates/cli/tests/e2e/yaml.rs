//! YAML programs.
