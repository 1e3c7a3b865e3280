"""Generates the tables that map Pulumi's SDKs onto Terraform providers."""
