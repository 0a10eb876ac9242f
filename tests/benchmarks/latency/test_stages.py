from itertools import count

from benchmarks.latency import stages
from benchmarks.latency.workload import HEADLINE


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
    originals = [getattr(*target) for target in stages.STAGES.values()]
    costs = stages.time_stages(HEADLINE, timed_s=10)
    assert [name for name, cost in costs.items() if cost.mean_ms > 0] == list(stages.STAGES)
    assert [getattr(*target) for target in stages.STAGES.values()] == originals
