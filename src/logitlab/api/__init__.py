"""The public Python functions. docs/api.md is their manual."""
