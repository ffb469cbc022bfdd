"""Samplers, and chains of them."""
