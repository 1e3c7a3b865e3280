//! Pulumi's plugins.
