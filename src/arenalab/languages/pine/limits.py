"""The budgets that a Pine script must keep. `ir/program.py` has those of a run."""

MAX_BYTES = 256 * 1024  # of the text, as UTF-8
MAX_NESTING = 60  # of brackets and blocks in the text
MAX_ARMS = 150  # of one chain of `else if`, `?:` or `switch`
MAX_CALL_DEPTH = 30  # of functions that call functions
MAX_EXPANDED = 80_000  # expressions, once every call of a function is written out
MAX_INPUTS = 1000
MAX_REQUESTS = 64  # calls of `request.security` that reach an order
MAX_REQUEST_DEPTH = 4  # of requests whose expressions read other requests
MAX_STRING = 4096  # characters
MAX_OFFSET = 100_000  # bars, for an offset that is a constant
KEPT_VALUES = 8192  # of a variable whose offset is computed
