//! State in buckets, and cloud key services.
