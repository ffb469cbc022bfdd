"""Rows and columns: how text splits into them, and which column holds what."""
