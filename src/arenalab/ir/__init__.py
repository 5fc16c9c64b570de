"""The form in which a parsed rule is held: expressions, sides, the grid of variants and fingerprints."""
