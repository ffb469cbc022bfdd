"""Models that give the next logits for a text."""
