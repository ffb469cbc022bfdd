"""The maths. Nothing here reads, writes or draws on a screen."""
