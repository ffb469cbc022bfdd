"""Safe token text and number formats."""
