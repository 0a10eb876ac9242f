import numpy as np
import pytest

from edge_ppg import Monitor
from edge_ppg.io.stream import push_by_second
from edge_ppg.outlets.fit import FitMeter

FULL_SCALE = 2**18 - 1


def fits_of(ir, rate_hz=100, full_scale=FULL_SCALE):
    """Beside a sound green LED. `ir` makes its samples from a pulse at 54 bpm that is 1 high."""
    phase = 2 * np.pi * 0.9 * np.arange(round(20 * rate_hz)) / rate_hz
    pulse = -np.sin(phase) - 0.3 * np.sin(2 * phase)
    pulse /= np.ptp(pulse)
    monitor, meter = Monitor(rate_hz, ["green", "acc_x", "ir"]), FitMeter()
    samples = np.column_stack([100_000 + 2000 * pulse, np.zeros_like(pulse), ir(pulse)])
    return [meter.measure(reading, monitor, full_scale) for reading in push_by_second(monitor, samples)]


@pytest.mark.parametrize("rate_hz", [20, 24.92, 400])
def test_level_headroom_and_pulse_size_are_those_of_the_light(rate_hz):
    first, *_, (green, ir) = fits_of(lambda pulse: 200_000 + 1000 * pulse, rate_hz)
    assert [fit.pulse_pct for fit in first] == [None, None]
    assert (green.name, green.pulse_pct, green.advice) == ("green", pytest.approx(2, rel=0.2), "")
    assert ir == (
        "ir",
        pytest.approx(2e5, rel=0.001),
        pytest.approx(23.5, abs=0.1),
        pytest.approx(0.5, rel=0.2),
        "",
    )


@pytest.mark.parametrize(
    ("ir", "full_scale", "advice"),
    [
        (lambda pulse: 250_000 + 1000 * pulse, FULL_SCALE, "too bright"),
        (lambda pulse: 3000 + 30 * pulse, FULL_SCALE, "too dim"),
        (lambda pulse: 0 * pulse, None, "does not change"),
        (lambda pulse: 100_000 + 40 * pulse, None, "weak pulse"),
        (lambda pulse: np.rint(500 + 5 * pulse), None, ""),
        (lambda pulse: np.minimum(100_000 + 2000 * pulse, 100_000), None, "clipped"),
    ],
)
def test_it_says_what_to_change_and_only_for_the_led_at_fault(ir, full_scale, advice):
    green, ir = fits_of(ir, full_scale=full_scale)[-1]
    assert (green.advice, ir.advice.partition(":")[0]) == ("", advice)


def test_what_cannot_be_known_is_not_given():
    _, filtered = fits_of(lambda pulse: 50 * pulse, full_scale=None)[-1]
    assert filtered[2:] == (None, None, "")
