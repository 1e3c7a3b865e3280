//! The sandbox's commands.
