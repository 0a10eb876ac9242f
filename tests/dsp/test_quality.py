import numpy as np
import pytest
from edge_ppg.dsp.quality import BeatTemplate, standardised

SHAPE = np.hanning(30)


def test_the_score_is_the_pearson_correlation_with_earlier_beats():
    template, other = BeatTemplate(30), np.roll(SHAPE, 4)
    assert template.match(standardised(SHAPE)) is None
    template.learn(standardised(SHAPE))
    assert template.match(standardised(5 * SHAPE + 100)) == pytest.approx(1)
    assert template.match(standardised(other)) == pytest.approx(np.corrcoef(SHAPE, other)[0, 1])
    assert template.match(standardised(np.ones(30))) == 0


def test_the_template_follows_a_lasting_change_of_shape():
    template, scores = BeatTemplate(30), []
    for beat in map(standardised, [SHAPE] * 20 + [np.roll(SHAPE, 8)] * 40):
        scores.append(template.match(beat))
        template.learn(beat)
    assert scores[20] < 0.2
    assert scores[-1] > 0.99
