"""Guided lessons: scenes from a file, and their captions."""
