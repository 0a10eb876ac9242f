import numpy as np
import pytest

from tests.pipeline.hosts import each_second

TIME_S = np.arange(2000) / 100
PULSE = np.sin(2 * np.pi * 1.2 * TIME_S)
NOISE = np.random.default_rng(0).standard_normal((3, 2000))


def mix(**columns):
    *_, host = each_second("front_end", **columns)
    return host["signal"].unit * host["window"].weights @ host["window"].optical


def likeness_to_pulse(mixed):
    return abs(np.corrcoef(mixed, mix(green=PULSE))[0, 1])


def test_filters_start_without_a_step():
    assert np.abs(mix(green=1e6 + PULSE[:200])).max() < 1.5


def test_greens_of_any_unit_and_polarity_average_their_noise_away():
    noisy = PULSE + NOISE
    mixed = mix(green=noisy[0], green2=-1000 * noisy[1], green3=0.001 * noisy[2])
    assert 1 - likeness_to_pulse(mixed) < 0.5 * (1 - likeness_to_pulse(mix(green=noisy[0])))


@pytest.mark.parametrize(
    "dead", [np.zeros(2000), np.full(2000, np.nan), NOISE[0]], ids=["dark", "lost", "noise"]
)
def test_a_dead_green_gives_way_to_another_channel(dead):
    assert likeness_to_pulse(mix(green=dead, ir=PULSE)) > 0.999
    assert likeness_to_pulse(mix(green=dead, green2=PULSE)) > 0.999


def test_a_working_green_is_preferred():
    assert likeness_to_pulse(mix(red=np.sin(2 * np.pi * 0.8 * TIME_S), green=PULSE)) > 0.999
