"""From lines of text to what the terminal is sent."""
