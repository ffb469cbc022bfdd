"""A study: prompts x settings x several answers each."""
