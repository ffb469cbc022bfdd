"""Two models over one text: which positions and tokens correspond, and how far apart they are."""
