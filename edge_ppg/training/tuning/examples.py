"""A user's recording and its reference, as examples for each network."""

import numpy as np

from edge_ppg.calibration.pairing import Pair
from edge_ppg.channels import ACCELERATION_CHANNELS, MAX_RATE_HZ, MIN_RATE_HZ, OPTICAL_CHANNELS
from edge_ppg.pipeline.design import Design
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.host import Host
from edge_ppg.simulation.noise import log_uniform
from edge_ppg.training.beats.marks import Marked, marked
from edge_ppg.training.front_end import front_end_seconds
from edge_ppg.training.heart_rate.episodes import EPISODE_S, Episode, episode_of

_PEAK_AFTER_R_S = 0.55  # where an R peak would be, which is what the marks look for
_LEAST_KNOWN_SHARE = 0.7
_WATCHED_S = 600


def marked_pair(pair: Pair) -> Marked:
    """The channel that the monitor leads with, the way up that it mostly finds it, and the axes."""
    session = pair.session
    host = Host(Bundle.load(), session.rate_hz, session.channels, ["pulse"])
    start = session.samples[: round(_WATCHED_S * session.rate_hz)]
    seconds = np.array([[host["polarity"].sign, *host["window"].shares] for _ in host.push(start)])
    sign, *shares = seconds.mean(axis=0)
    leader, axes = (
        OPTICAL_CHANNELS[int(np.argmax(shares))],
        [n for n in ACCELERATION_CHANNELS if n in session.channels],
    )
    samples = session.samples[:, [session.channels.index(name) for name in (leader, *axes)]]
    beats_s = pair.reference_beats_s - _PEAK_AFTER_R_S
    return marked(
        session.rate_hz, ("green", *axes), samples, beats_s, sign=-1.0 if sign < 0 else 1.0, least_seen=0
    )


def rate_episodes(rng: np.random.Generator, pair: Pair, count: int, design: Design) -> list[Episode]:
    """Up to `count` random stretches, each at another speed. Lost samples follow a short recording."""
    session, reference_bpm, episodes = pair.session, pair.reference_bpm, []
    for _ in range(count):
        rate_hz = float(
            np.clip(round(session.rate_hz * log_uniform(rng, 0.8, 1.25)), MIN_RATE_HZ, MAX_RATE_HZ)
        )
        speed = rate_hz / session.rate_hz
        start_s = int(rng.integers(max(1, int(session.duration_s - speed * EPISODE_S))))
        part = session.samples[round(start_s * session.rate_hz) :][: round(EPISODE_S * rate_hz)]
        samples = np.pad(part, ((0, round(EPISODE_S * rate_hz) - len(part)), (0, 0)), constant_values=np.nan)
        time_s = start_s + speed * np.arange(1, EPISODE_S + 1)
        rate_bpm = speed * np.interp(time_s, np.arange(1, len(reference_bpm) + 1), reference_bpm)
        is_known, has_pulse = np.isfinite(rate_bpm), time_s <= session.duration_s
        if is_known[has_pulse].mean() > _LEAST_KNOWN_SHARE:
            rate_bpm = np.interp(time_s, time_s[is_known], rate_bpm[is_known])
            seconds = front_end_seconds(rate_hz, session.channels, samples, design)
            episodes.append(episode_of(seconds, rate_bpm, has_pulse))
    return episodes
