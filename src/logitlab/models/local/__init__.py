"""A Hugging Face model that runs here."""
