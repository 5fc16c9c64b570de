"""What a user is told after stopping `arenalab research` with Ctrl+C."""

from collections.abc import Iterator
from contextlib import contextmanager

from arenalab.api.context import Context
from arenalab.core.errors import Code, Interrupted, LabError
from arenalab.core.notices import counted
from arenalab.ledger import tree


@contextmanager
def explaining_interruption(context: Context, key: str) -> Iterator[None]:
    """Turn Ctrl+C into an `Interrupted` that says where the session stands, and names the commands that end it."""
    try:
        yield
    except KeyboardInterrupt:
        ledger = context.ledger
        ledger.sql.rollback()  # Ctrl+C can fall between the start of a transaction and the code that ends it
        finish, abandon = f"`arenalab finish {key}`", f"`arenalab abandon {key}`"
        if not (session := tree.session(ledger, key)).live:
            message, hint = f"The research session {key} is closed, but its proof was interrupted.", f"Run {finish}."
        else:
            message = (
                f"The search was stopped after {counted(tree.attempts(ledger, key), 'attempt')}, and nothing is lost. "
                f"The research session {key} is still open, so its market allows no other proof."
            )
            prove = f"{finish} proves its best rule, and " if tree.latest(ledger, key) else ""
            left = max((session.attempt_limit or 0) - tree.attempts(ledger, key), 0)
            rest = f" with --max-attempts {left} for the rest of this search" if left else ""
            hint = f"To search on, run it again{rest}. Otherwise, {prove}{abandon} closes it without a proof."
        raise Interrupted(LabError(Code.CANCELLED, message, hint, session_id=key)) from None
