"""Every way in which a call may answer differently from the release, apart from added fields and reworded prose.

A row is (tool, field, reason), and the first two are `fnmatch` patterns. `tool` matches a step's tool, or its tool
and name as `tool:name`. `field` is the path that a failing test prints, and covers everything below it. A declared
field may change its value, and a declared list its items. A released field must still be there, with its type or null.

A stored proof never changes, so no row applies to the proofs of the released home.
"""

# Deliberate corrections of a wrong result. For example:
#     ("prove_sandbox_script", "result.gates.real_fills", "The judge has a gate for fills that nobody could get."),
CORRECTIONS = []

# What the release itself does not promise to repeat.
_SEARCH = "Which rules a seed leads to depends on the search's version, on NumPy's generator and on the last bit."
UNREPEATABLE = [
    ("run_sandbox_sweep", "result.seconds", "It is a measured time."),
    ("*:search*", "keys", _SEARCH),
    ("*:search*", "result.*attempts", _SEARCH),
    ("*:search*", "result.nodes", _SEARCH),
    ("*:search*", "result.best", _SEARCH),
    ("*:search*", "result.improvements", _SEARCH),
    ("*:search*", "result.luck_score", _SEARCH),
    ("research:search and prove", "result", _SEARCH),
]
