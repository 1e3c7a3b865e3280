//! Programs that deploy to AWS.
