//! A host for Terraform providers, and the bridge from Pulumi's SDKs to them.
