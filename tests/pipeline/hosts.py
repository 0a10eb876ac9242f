"""Ways into the middle of the pipeline."""

from dataclasses import replace

import numpy as np

from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.host import Host

SHIPPED = Bundle.load()


def each_second(part, rate_hz=100, bundle=SHIPPED, **columns):
    """The host after each second of the named channels."""
    host = Host(bundle, rate_hz, list(columns), [part])
    return (host for _ in host.push(np.column_stack(list(columns.values()))))


def runs_s(monitor, model):
    """A list that fills with the seconds in which a model runs."""
    times_s, runner = [], runner_of(monitor, model)
    run = runner.run
    runner.run = lambda: times_s.append(monitor.host.time_s + 1) or run()
    return times_s


def runner_of(monitor, model):
    return next(runner for step, runner in monitor.host.runners if step.model == model)


def in_numpy(monitor, bundle=SHIPPED):
    """The same monitor, running the stages' definitions, so that a changed constant takes effect."""
    parts = {step.part for step, _ in monitor.host.runners}
    terms = monitor.calibration and monitor.calibration.terms
    monitor.host = Host(bundle, monitor.rate_hz, monitor.channels, parts, terms, in_numpy=True)
    return monitor


def save_without(folder, *models):
    """The shipped bundle, less some networks."""
    flatbuffers, descriptions = (
        {name: each for name, each in part.items() if name not in models}
        for part in (SHIPPED.flatbuffers, SHIPPED.descriptions)
    )
    replace(SHIPPED, flatbuffers=flatbuffers, descriptions=descriptions).save(folder)
