//! Opening a stack's secrets provider.
