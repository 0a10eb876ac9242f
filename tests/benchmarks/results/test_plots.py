from xml.etree import ElementTree

import pytest

from benchmarks.results import output
from benchmarks.results.plots import bar_chart, write_plots
from benchmarks.results.table import Table
from edge_ppg.errors import MissingExtraError

NAME = "<a & $b$>"
ROWS = {NAME: {"mean_ms": 1.0, "p99_ms": 4.0}, "c": {"mean_ms": 3.0}}


def test_bars_are_as_long_as_their_figures_and_those_of_one_name_stand_together():
    pytest.importorskip("matplotlib")
    series = {"Clean": Table("a", "", "", ROWS), "Noisy": Table("b", "", "", {"c": {"mean_ms": 5.0}})}
    (axes,) = bar_chart("", "Pi", series).axes
    assert [bar.get_width() for bar in axes.patches] == [1, 3, 5]
    assert [bar.get_center()[1] for bar in axes.patches] == pytest.approx([0, 0.8, 1.2])


def test_names_stay_text(tmp_path):
    pytest.importorskip("matplotlib")
    (path,) = write_plots(tmp_path, "Pi", [Table("peers", "", "", ROWS)])
    assert {NAME, "1.00 (4.00)"} <= set(ElementTree.parse(path).getroot().itertext())


def test_without_matplotlib_nothing_is_measured(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "find_spec", lambda _name: None)
    with pytest.raises(MissingExtraError, match="'plot' extra"):
        output.publish(map(pytest.fail, ["measured"]), None, tmp_path)
