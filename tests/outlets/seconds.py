"""Simulated seconds as an outlet is given them, made once so that tests can replay them at no cost."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

from edge_ppg import Monitor
from edge_ppg.io.stream import push_by_second
from edge_ppg.outlets.outlet import Latest, LinkState, SourceState
from edge_ppg.simulation import Gestures, Scenario, simulate

BURST_S = (52, 54)
BAND = SourceState(0, "We-Be 5a1e", "C0DE00005A1E", link=LinkState(True, 87, 0.25))
AWAY = replace(BAND, link=LinkState(False, 87, 0.25))


@cache
def simulated(rate_hz=100):
    """A minute at 70 bpm, with one burst of motion."""
    return simulate(Scenario(60, rate_hz, movements=[Gestures(*BURST_S, 0.05, 1.0, 1.0)]))


def frozen(monitor, **changes):
    """What outlets ask of a monitor, as it stands now, with changes to its `pulse_detail`."""
    detail, trace = monitor.pulse_detail()._replace(**changes), monitor.pulse_trace()
    return SimpleNamespace(channels=monitor.channels, pulse_detail=lambda: detail, pulse_trace=lambda: trace)


@cache
def seconds(rate_hz=100):
    band = simulated(rate_hz)
    monitor = Monitor(band.rate_hz, band.channels, calibration="maxim")
    return [Latest(reading, frozen(monitor)) for reading in push_by_second(monitor, band.samples)]


def second(context=None, **changes):
    """The 45th, in which every value is shown, with changes to its reading."""
    latest = seconds()[44]
    return replace(latest, reading=replace(latest.reading, **changes), context=context or {})
