//! Generated data on Azure's resource types.
