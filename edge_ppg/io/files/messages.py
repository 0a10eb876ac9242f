"""Messages that name several cases at once, so that one edit can mend them all."""

from collections.abc import Sequence

from edge_ppg.errors import InputError

_MOST_NAMED = 5


def some_of(cases: Sequence[str], total: int = 0) -> str:
    """The first few, and how many more there are. `total` counts any that were not kept."""
    unnamed = (total or len(cases)) - _MOST_NAMED
    more = f" and {unnamed:,} more" if unnamed > 0 else ""
    return ", ".join(cases[:_MOST_NAMED]) + more


def refuse(problem: str, cases: Sequence[str], fix: str) -> None:
    """Raise `InputError` if there is any case."""
    if cases:
        raise InputError(f"{problem}: {some_of(cases)}; {fix}")
