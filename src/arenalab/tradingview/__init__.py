"""Takes a rule to TradingView, and checks what comes back.

`export` writes the rule as Pine Script v6, `trade_list` reads TradingView's List of Trades, and `compare` checks that
list against the Lab's own trades.
"""
