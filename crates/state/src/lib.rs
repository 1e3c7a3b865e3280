//! Checkpoints, journals and leases.
