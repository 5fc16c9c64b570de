"""Writes a rule as a Pine Script v6 strategy. Start at `source.pine_source`."""
