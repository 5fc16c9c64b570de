"""The operations behind every door, with their arguments and results."""
