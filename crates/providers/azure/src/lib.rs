//! The azure-native provider, driven by the catalogue.
