"""The scores in rows of text, for the terminal and for the page."""

from collections.abc import Iterator

from edge_ppg.analysis.validation.scores import Group, Score, Validation, score
from firmware_bridge.text import printable

HEADINGS = ("Error", "If shown", "Bias", "95% limits", "Shown", "Values", "Lag, s")
LEGEND = (
    "Error is the mean absolute one, with the last value shown carried over withheld seconds. "
    "Bias is the band minus the reference; it and its limits are of the values shown. "
    "Lag is how far the reference trails."
)
_PARTS = {"rest": "at rest", "movement": "moving"}


def rows_of(group: Group) -> Iterator[tuple[bool, list[str]]]:
    """Whether a row is a part of the one above, and its name and cells. Everyone comes first."""
    people = group.people
    for name, own in [("All", group), *(people.items() if len(people) > 1 else ())]:
        values, lag = own.values, "not found" if own.lag_s is None else f"{own.lag_s:.1f}"
        yield False, [printable(name), *_cells(score(values)), lag if len(own.people) == 1 else ""]
        for part, chosen in values.by_movement.items():
            yield True, [_PARTS[part], *_cells(score(chosen)), ""]


def as_text(validation: Validation) -> str:
    rows: list[list[str]] = []
    for quantity, group in validation.fields.items():
        rows += [[f"{quantity.label}, {quantity.unit}", *HEADINGS]]
        rows += [
            [f"{'    ' if is_part else '  '}{name}", *cells] for is_part, (name, *cells) in rows_of(group)
        ]
        rows += [[""] * len(rows[0])]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip() for name, *cells in rows
    )


def limits_text(limits: tuple[float, float]) -> str:
    return "{:+z.1f} to {:+z.1f}".format(*limits)


def _cells(found: Score) -> list[str]:
    errors = ["-"] * 4
    if found.limits:
        errors = [
            f"{found.mae:.2f}",
            f"{found.mae_shown:.2f}",
            f"{found.bias:+z.2f}",
            limits_text(found.limits),
        ]
    return [*errors, f"{found.shown_pct:.1f}%", f"{found.count:,}"]
