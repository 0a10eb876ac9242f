from itertools import count

from benchmarks.latency import contestants, stages
from benchmarks.latency.workload import DISTURBED, HEADLINE
from edge_ppg.pipeline.grid import Grid
from tests.released.fixtures import BUNDLE


def test_every_stage_is_reached_and_left_as_it_was(monkeypatch):
    clock, original = count().__next__, Grid.__call__
    monkeypatch.setattr(stages, "cpu_ms", clock)
    monkeypatch.setattr(contestants, "cpu_ms", clock)
    rows = stages.time_stages(DISTURBED, timed_s=10, bundle=BUNDLE)
    assert [name for name, row in rows.items() if row["mean_ms"] > 0] == list(stages.STAGES)
    assert Grid.__call__ is original


def test_the_stages_add_up_to_the_whole_second(monkeypatch):
    handle = contestants.StreamedMonitor.time_second
    monkeypatch.setattr(
        contestants.StreamedMonitor, "time_second", lambda *arguments: 0 * handle(*arguments) + 1000
    )
    assert round(sum(row["mean_ms"] for row in stages.time_stages(HEADLINE, timed_s=5).values())) == 1000


def test_the_disturbed_signal_keeps_the_reconstructor_running_and_the_clean_one_does_not():
    assert stages.time_stages(DISTURBED, timed_s=120)[stages.RECONSTRUCTION]["ran_pct"] >= 90
    assert stages.time_stages(HEADLINE, timed_s=120)[stages.RECONSTRUCTION]["ran_pct"] <= 20
