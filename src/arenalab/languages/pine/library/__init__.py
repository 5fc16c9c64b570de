"""Pine's built-in functions, written in Pine. The compiler inlines them as it does a script's own functions.

They follow v6's rules whatever the script's version. A name that begins with `_` is private, and `__name` is the
instruction `program.Do.NAME`. A function with no parameters may stand for a built-in variable. Those that keep state
are few, and `hoisted` gives a quicker form of most; the others are formulas over these.
"""
