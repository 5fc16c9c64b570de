"""One file for each feature: its arguments, its results and its handler."""
