"""Which tables are drawn, and how."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from benchmarks.results.table import Table, cell_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLOURS = ("#0072b2", "#e69f00")  # told apart with any colour vision


class _Plot(NamedTuple):
    name: str
    title: str
    series: dict[str, str]
    """A table's key, and its name in the legend."""
    is_log: bool = False


_PLOTS = (
    _Plot("peers", "CPU per second of signal, ms", {"layouts": "edge-ppg", "peers": "Peers"}, is_log=True),
    _Plot(
        "stages",
        "CPU per second of signal by stage, ms",
        {"stages": "Clean signal", "disturbed_stages": "Disturbed signal"},
    ),
    _Plot("models", "CPU per inference, ms", {"models": ""}),
)


def write_plots(folder: Path, hardware: str, tables: Iterable[Table]) -> Iterator[Path]:
    """Draw those whose tables were measured, and give each file as it is written."""
    from matplotlib import rc_context

    by_key = {table.key: table for table in tables}
    for plot in _PLOTS:
        series = {name: by_key[key] for key, name in plot.series.items() if key in by_key}
        if any(table.rows for table in series.values()):
            path = folder / f"{plot.name}.svg"
            with rc_context({"svg.fonttype": "none", "text.parse_math": False}):  # names stay text
                bar_chart(plot.title, hardware, series, is_log=plot.is_log).savefig(path)
            yield path


def bar_chart(title: str, hardware: str, series: Mapping[str, Table], *, is_log: bool = False) -> "Figure":
    """Rows of the same name stand together. On a log axis a length means nothing, so they are dots."""
    from matplotlib.figure import Figure

    names = list(dict.fromkeys(name for table in series.values() for name in table.rows))
    count = sum(len(table.rows) for table in series.values())
    figure = Figure(figsize=(10, 1.6 + 0.28 * count), layout="constrained")
    axes = figure.subplots()
    for colour, (label, table) in zip(_COLOURS, series.items(), strict=False):
        for name in table.rows:
            sharing = [other for other in series.values() if name in other.rows]
            height = 0.8 / len(sharing)
            place = names.index(name) - 0.4 + height * (sharing.index(table) + 0.5)
            mean_ms, p99_ms = table.figure(name, "mean_ms") or 0.0, table.figure(name, "p99_ms")
            if is_log:
                axes.plot(mean_ms, place, "o", color=colour, label=label)
            else:
                axes.barh(place, mean_ms, height, color=colour, label=label)
            if p99_ms:
                axes.plot([mean_ms, p99_ms], [place, place], "|-", color=colour, markevery=[1])
            words = cell_text(mean_ms) + (f" ({cell_text(p99_ms)})" if p99_ms else "")
            end = (max(mean_ms, p99_ms or 0), place)
            axes.annotate(words, end, (7, 0), textcoords="offset points", va="center", fontsize="small")
    if is_log:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.tick_params(which="minor", labelbottom=False)
    axes.margins(x=0.18)
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.set_title(title)
    axes.set_xlabel(f"Mean, with p99 as a whisker and in brackets\n{hardware}")
    if len(series) > 1:
        marks = {label: mark for mark, label in zip(*axes.get_legend_handles_labels(), strict=True)}
        figure.legend(marks.values(), marks, loc="outside upper right", ncols=len(marks))
    return figure
