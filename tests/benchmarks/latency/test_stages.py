from itertools import count

import numpy as np
from edge_ppg.estimators.biomarkers import Head

from benchmarks.latency import stages
from benchmarks.latency.workload import DISTURBED, HEADLINE
from edge_ppg import monitor


def test_an_outer_stage_is_not_charged_for_those_it_calls(monkeypatch):
    work_ms = []
    monkeypatch.setattr(stages, "cpu_ms", lambda: sum(work_ms))
    clock = stages.StageClock()
    inner = clock.timed("inner", work_ms.append)
    middle = clock.timed("middle", lambda: (work_ms.append(10), inner(1), inner(2)))
    clock.timed("outer", lambda: (middle(), work_ms.append(100), inner(4)))()
    assert clock.spent_ms == {"inner": 7, "middle": 10, "outer": 100}


def test_every_stage_is_reached_and_left_as_it_was(monkeypatch):
    monkeypatch.setattr(stages, "cpu_ms", count().__next__)
    head = Head("stand-in", lambda embedding: {"logit": np.zeros(1)}, None)
    monkeypatch.setattr(monitor, "load_heads", lambda _bundle: [head])
    originals = [getattr(*target) for target in stages.STAGES.values()]
    rows = stages.time_stages(DISTURBED, timed_s=10)
    assert [name for name, row in rows.items() if row["mean_ms"] > 0] == list(stages.STAGES)
    assert [getattr(*target) for target in stages.STAGES.values()] == originals


def test_the_disturbed_signal_keeps_the_reconstructor_running_and_the_clean_one_does_not():
    assert stages.time_stages(DISTURBED, timed_s=120)[stages.RECONSTRUCTION]["ran_pct"] >= 90
    assert stages.time_stages(HEADLINE, timed_s=120)[stages.RECONSTRUCTION]["ran_pct"] <= 20
