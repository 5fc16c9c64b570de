"""Compares TradingView's trades with the Lab's, and explains any difference. Start at `comparison.compare`."""
