"""A Pine strategy as a rule that the judge can run: its choices, its read-back, and its rewritten text."""
