import numpy as np
import pytest

from edge_ppg.dsp.quality import BeatTemplate

SHAPE = np.hanning(30)


def test_the_score_is_the_pearson_correlation_with_earlier_beats():
    template, other = BeatTemplate(), np.roll(SHAPE, 4)
    assert template.match(SHAPE) is None
    assert template.match(5 * SHAPE + 100) == pytest.approx(1)
    assert template.match(other) == pytest.approx(np.corrcoef(SHAPE, other)[0, 1])


def test_the_template_follows_a_lasting_change_of_shape():
    template = BeatTemplate()
    scores = [template.match(beat) for beat in [SHAPE] * 20 + [np.roll(SHAPE, 8)] * 40]
    assert scores[20] < 0.2
    assert scores[-1] > 0.99
