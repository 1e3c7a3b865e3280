//! State in buckets.
