"""Analyses and rewrites of a parsed rule: formulas written out, warm-up, scale and warnings."""
