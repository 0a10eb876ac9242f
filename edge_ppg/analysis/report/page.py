"""Puts a report together."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib import metadata, resources

from edge_ppg.analysis.overview.history import History, gather
from edge_ppg.analysis.report.markup import Content, Html, tag
from edge_ppg.analysis.report.sections import BandReport
from edge_ppg.analysis.report.waveforms import Traces
from edge_ppg.analysis.study.events import Condition
from edge_ppg.io.bands.readings import BandReading
from edge_ppg.reading import Reading
from edge_ppg.recordings.replay import Replay
from firmware_bridge.text import printable

OPENING = (
    '<!doctype html><html lang="en"><head><meta charset="utf-8"><meta name="generator" content="edge-ppg">'
)
"""Every report starts so."""
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


class Report:
    """Reads the whole replay when it is made."""

    def __init__(self, replay: Replay, on_reading: Callable[[Reading], None] = lambda _reading: None) -> None:
        self._traces: defaultdict[int, Traces] = defaultdict(Traces)

        def readings() -> Iterator[BandReading]:
            for taken in replay.readings:
                self._traces[taken.device].add(taken)
                on_reading(taken.reading)
                yield taken

        self.histories = gather(readings(), replay.band_name, with_tape=True)
        self._reference_name = replay.reference_name()

    def html(
        self,
        title: str,
        notices: Sequence[str] = (),
        bundle_name: str | None = None,
        conditions: Mapping[int, Sequence[Condition]] = {},
    ) -> str:
        """`conditions` are by device, as `histories` are."""
        models = f"the models in {printable(bundle_name)}" if bundle_name else "its own models"
        bands = (
            BandReport(history, self._traces[device], self._reference_name, conditions.get(device, ())).html()
            for device, history in self.histories.items()
        )
        footer = [
            f"with {models}. ",
            dict.fromkeys(map(_curve_used, self.histories.values())),
            "Large figures are medians unless named otherwise, and \N{LEFT DOUBLE QUOTATION MARK}mostly"
            "\N{RIGHT DOUBLE QUOTATION MARK} is the 5th to the 95th percentile. ",
        ]
        return whole_page("Pulse report", title, notices, bands, footer)


def whole_page(
    kicker: str, title: str, notices: Sequence[str], content: Content, footer: Content, more_css: str = ""
) -> str:
    """`footer` goes on from "Made by edge-ppg" and its version."""
    head = [
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("title", printable(title)),
        tag("style", Html(resources.files(__package__).joinpath("style.css").read_text("utf-8") + more_css)),
    ]
    body = tag(
        "body",
        tag("header", tag("p.kicker", kicker), tag("h1", printable(title))),
        (tag("p.notice", printable(notice)) for notice in notices),
        content,
        tag(
            "footer",
            f"Made by edge-ppg {metadata.version('edge-ppg')} ",
            footer,
            tag("b", "For research and wellness, not for diagnosis."),
        ),
    )
    return f"{OPENING}{''.join(head)}</head>{body}</html>\n"


def _curve_used(history: History) -> str:
    if not history.calibration:
        return ""
    return f"Calibration: {history.calibration.curve}. ".replace("^2", "\N{SUPERSCRIPT TWO}")
