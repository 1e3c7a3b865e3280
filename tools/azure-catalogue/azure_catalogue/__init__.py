"""Generates the data of the `purlin-azure-catalogue` crate from published packages."""
