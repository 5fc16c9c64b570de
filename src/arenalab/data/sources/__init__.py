"""Bars from exchanges and from Yahoo. This is the only code that reaches the internet, and it stores nothing."""

from arenalab.data.sources.fetch import Fetched, fetch_bars

__all__ = ["Fetched", "fetch_bars"]
