"""A model that stays on a server."""
