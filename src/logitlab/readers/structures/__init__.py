"""JSON and printed Python."""
