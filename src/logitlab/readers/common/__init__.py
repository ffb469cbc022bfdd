"""What every reader shares: the file being read, what is found in it, and what its numbers mean."""
