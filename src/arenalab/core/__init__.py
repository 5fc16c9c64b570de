"""Values and helpers that every package shares: bars, costs, times, errors and the home folder."""
