"""Each panel is a function from a frame and a size to lines."""
