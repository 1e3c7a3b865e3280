//! The published Automation APIs, driving purlin as `pulumi`.
