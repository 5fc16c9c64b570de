"""Runs rules without counting them. Only the judge imports this package, and it counts before it returns a result."""
