"""Sampler settings from other programs' files."""
