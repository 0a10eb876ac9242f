"""Steps through many episodes at once, carrying the network's belief in each."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from edge_ppg.dsp.rate_belief import RATES_BPM, belief_features
from edge_ppg.training.heart_rate.episodes import EPISODE_S, FEATURE_STEPS, Episode

Outputs = Mapping[str, np.ndarray]


class Playback:
    """Each episode has its own position, so a batch can mix unrelated moments and still see real feedback."""

    def __init__(self, episodes: Episode, seconds: np.ndarray) -> None:
        self.episodes = episodes
        self.seconds = seconds
        self.rate_logits = np.zeros((len(seconds), len(RATES_BPM)), np.float32)
        self.pulse_probability = np.full(len(seconds), 0.5, np.float32)

    def evidence(self, chosen: np.ndarray) -> np.ndarray:
        """The network's input for the current second of the chosen episodes."""
        features = self.episodes.features[chosen, self.seconds[chosen]] * np.float32(1 / FEATURE_STEPS)
        belief = belief_features(self.rate_logits[chosen], self.pulse_probability[chosen, None])
        return np.concatenate([features, belief], axis=-1)

    def advance(self, chosen: np.ndarray, outputs: Outputs) -> None:
        """Keep the network's outputs and move on a second. A finished episode starts again, knowing nothing."""
        self.seconds[chosen] = (self.seconds[chosen] + 1) % EPISODE_S
        goes_on = self.seconds[chosen] > 0
        self.rate_logits[chosen] = np.asarray(outputs["rate_logits"]) * goes_on[:, None]
        pulse_logit = np.asarray(outputs["pulse_logit"])[:, 0] * goes_on
        self.pulse_probability[chosen] = 0.5 + 0.5 * np.tanh(pulse_logit / 2)


def play_through(episodes: Episode, network: Callable[[np.ndarray], Outputs]) -> Iterator[tuple[np.ndarray, Outputs]]:
    """Yield the inputs and outputs of each second, for all episodes from their start."""
    everyone = np.arange(len(episodes.features))
    playback = Playback(episodes, np.zeros_like(everyone))
    for _ in range(EPISODE_S):
        evidence = playback.evidence(everyone)
        outputs = network(evidence)
        playback.advance(everyone, outputs)
        yield evidence, outputs
