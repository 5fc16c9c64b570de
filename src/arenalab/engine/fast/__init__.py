"""The simulator: turns entry and exit signals into trades and returns."""
