//! The built-in `kubernetes` provider.
