"""Positions along a text, and the chain rule over them."""
