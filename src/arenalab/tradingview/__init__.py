"""A rule as Pine Script v6, and TradingView's List of Trades set against the Lab's run."""
