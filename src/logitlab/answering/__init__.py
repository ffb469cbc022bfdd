"""Whole answers: the likeliest ones, sampled ones, and studies."""
