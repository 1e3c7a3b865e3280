"""Reads the source of Pulumi's `pulumi_azure_native` package. None of it is run."""
