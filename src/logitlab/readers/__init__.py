"""Bytes to logits, counts, settings and prompts."""
