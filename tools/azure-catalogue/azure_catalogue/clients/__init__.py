"""Reads the source of Microsoft's `azure-mgmt-*` packages. None of it is run."""
