"""Keeps the entry point of older installations working. The command line is in `arenalab.cli`."""
