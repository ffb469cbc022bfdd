"""The frozen state, its edits, what is derived from it, and its saved form."""
