"""Checks of how much a backtest depends on its costs, its timing, its params and the order of its returns."""
