//! A host for Pulumi's provider plugins.
