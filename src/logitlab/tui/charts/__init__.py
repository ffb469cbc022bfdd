"""Curves and histograms as lines of text."""
