"""Floors on a few real records, well inside the published figures."""

import pytest

from benchmarks.accuracy import breathing, forecasts, held_out


def percentages(cell):
    return [float(part.strip(" %")) for part in cell.split("/")]


def test_forecasts_beat_both_baselines_on_a_source_never_trained_on(data_dir, monkeypatch):
    monkeypatch.setattr(forecasts, "held_out_sources", lambda data: {"marsh": held_out.marsh(data)[:4]})
    rows = list(forecasts.forecast(data_dir, None))
    assert len(rows) == 2
    assert min(percentages(rows[0]["nine descriptors"])) > 3
    for row in rows:
        assert min(percentages(row["interval"])) > 3
        assert percentages(row["shown"])[0] > 75


def test_breathing_beats_its_baselines(data_dir, monkeypatch):
    monkeypatch.setattr(breathing, "marsh", lambda data: held_out.marsh(data)[:4])
    for row in breathing.breathing(data_dir, None):
        assert float(row["edge-ppg"]) == pytest.approx(1, abs=1)
        assert float(row["edge-ppg"]) < min(float(row[name]) for name in ("fused spectra", "constant"))
