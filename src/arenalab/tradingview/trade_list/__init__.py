"""Reads TradingView's List of Trades from a file or from pasted text."""
