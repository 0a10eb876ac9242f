"""Steps through many episodes at once, carrying the network's belief in each."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from edge_ppg.pipeline.arrays import sigmoid, softmax
from edge_ppg.pipeline.rate_belief import NO_BELIEF, RATES_BPM, most_likely_rate, next_belief
from edge_ppg.training.heart_rate.episodes import EPISODE_S, FEATURE_STEPS, Episode

Outputs = Mapping[str, np.ndarray]
Network = Callable[[np.ndarray], Outputs]


class Playback:
    """Each episode has its own position, so a batch can mix unrelated moments and still see real feedback."""

    def __init__(self, episodes: Episode, seconds: np.ndarray) -> None:
        self.episodes = episodes
        self.seconds = seconds
        self.beliefs = np.tile(NO_BELIEF, (len(seconds), 1, 1))

    def evidence(self, chosen: np.ndarray) -> np.ndarray:
        """The network's input for the current second of the chosen episodes."""
        features = self.episodes.features[chosen, self.seconds[chosen]] * np.float32(1 / FEATURE_STEPS)
        return np.concatenate([features, self.beliefs[chosen].swapaxes(1, 2)], axis=-1)

    def convince(self, episode: int, rate_bpm: float, for_s: int) -> None:
        """Make an episode's belief what it would be after being sure of a rate for some time."""
        logits = np.maximum(-0.5 * ((RATES_BPM - rate_bpm) / 1.5) ** 2, -11)
        for _ in range(for_s):
            self.beliefs[episode] = next_belief(self.beliefs[episode], logits, np.ones(1))

    def advance(self, chosen: np.ndarray, outputs: Outputs) -> np.ndarray:
        """Move on a second and return each rate's probability. A finished episode starts afresh."""
        logits, pulse_probability = (
            np.asarray(outputs["rate_logits"]),
            sigmoid(np.asarray(outputs["pulse_logit"])),
        )
        beliefs = next_belief(self.beliefs[chosen], logits, pulse_probability)
        self.seconds[chosen] = (self.seconds[chosen] + 1) % EPISODE_S
        beliefs[self.seconds[chosen] == 0] = NO_BELIEF
        self.beliefs[chosen] = beliefs
        return softmax(logits)


class Track(NamedTuple):
    """One row per episode and one column per second."""

    rate_bpm: np.ndarray
    confidence: np.ndarray
    finds_pulse: np.ndarray


def play_through(episodes: Episode, network: Network) -> Iterator[tuple[np.ndarray, Outputs, np.ndarray]]:
    """Yield the inputs, outputs and rate probabilities of each second, for all episodes from their start."""
    everyone = np.arange(len(episodes.features))
    playback = Playback(episodes, np.zeros_like(everyone))
    for _ in range(EPISODE_S):
        evidence = playback.evidence(everyone)
        outputs = network(evidence)
        yield evidence, outputs, playback.advance(everyone, outputs)


def track(episodes: Episode, network: Network) -> Track:
    """What a network makes of each episode when it runs on its own feedback."""
    seconds = [
        [
            (*most_likely_rate(row)[:2], logit)
            for row, logit in zip(probabilities, outputs["pulse_logit"][:, 0], strict=True)
        ]
        for _, outputs, probabilities in play_through(episodes, network)
    ]
    rate_bpm, confidence, pulse_logit = np.transpose(seconds)
    return Track(rate_bpm, confidence, pulse_logit > 0)
