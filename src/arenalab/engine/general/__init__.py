"""The general tier: it runs a `Program` at each close, against a broker that keeps lots and a book of orders.

`records.py` has the state, `account.py` the trades and the cash, `placing.py` and `filling.py` the broker's rules,
`machine.py` the instructions, and `simulate.py` the loop over the bars. Those files are compiled together, once, when
a rule first needs them. `runner.py` is the way in, and `results.py` reads the logs.
"""
