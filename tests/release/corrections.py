"""Every way in which a call may answer differently from the release, apart from added fields and reworded prose.

A row is (tool, field, reason), and the first two are `fnmatch` patterns. `tool` matches a step's tool, or its tool
and name as `tool:name`. `field` is the path that a failing test prints, and covers everything below it. A declared
field may change its value, and a declared list its items. A released field must still be there, with its type or null.

A stored proof never changes, so no row applies to the proofs of the released home.
"""

# Deliberate corrections of a wrong result. For example:
#     ("prove_sandbox_script", "result.gates.real_fills", "The judge has a gate for fills that nobody could get."),
CORRECTIONS = []

_HEDGE = "The hedge leaves out the bars that a return goes on to shape, which removes its bias against trends."
_GATES = "The judge has gates for fills that nobody could get, and for an edge that real costs would take."
CORRECTIONS += [
    *(("*", f"result.gates.{gate}", _GATES) for gate in ("real_fills", "cost_margin")),
    *(("*", f"result.gates.{gate}.value", _HEDGE) for gate in ("significance", "not_one_event", "fills_at_close")),
    *((f"*:{step}", "result.*score", _HEDGE) for step in ("two markets", "pooled")),
    ("*:pooled", "result.gates.training_edge.value", _HEDGE),
    ("recheck_proof", "result.z", _HEDGE),
    ("list_proofs", "result.proofs.*.z", _HEDGE),
    ("*", "result.gates.pbo.value", "The gate shows the figure that passed: PBO, or else the loss share."),
    ("get_autoresearch:finished", "result.next.finish_autoresearch", "A finished session leads to get_proof."),
]

_RECOUNTED = "An export of a proof with its seal shut, from another start, is a backtest and counts as one."
CORRECTIONS += [
    ("export_sandbox_pine:shut", "*.attempts", _RECOUNTED),
    ("list_sandbox_datasets:all", "result.datasets.WALK:1d.attempts", _RECOUNTED),
    ("data export", "keys.attempts", "The bars that are written are recorded as shown, which is no attempt."),
]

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

_FORWARD = "A rule that survives, or that only new bars can settle, leads to its forward test."
CORRECTIONS += [("*", "result.next.follow_proof", _FORWARD)]
