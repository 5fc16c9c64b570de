"""Compares TradingView's trades with arenalab's, and explains any difference. Start at `comparison.compare`."""
