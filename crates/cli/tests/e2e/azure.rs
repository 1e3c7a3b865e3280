//! Programs that deploy to Azure.
