"""The sentences of a read-back that say when a bar of another market counts."""

from arenalab.core.times import Timeframe


def reference_sentence(name: str, by_date: bool | None) -> str:
    """When a bar of the dataset `name` counts. `by_date` is None if the datasets' closing times are not known."""
    if Timeframe.parse(name.rpartition(":")[2]).intraday:
        return (
            f"A bar of {name} counts once it has closed. A daily bar that reads it is taken to close at the start of "
            "its date, unless its dataset has a closing time."
        )
    if by_date is None:
        return f"A bar of {name} counts only from the next date, unless both datasets have a closing time (closes_at)."
    if by_date:
        return f"A bar of {name} counts only from the next date, because a closing time (closes_at) is not set."
    return f"A bar of {name} counts from its closing time on, because both datasets have one (closes_at)."
