import numpy as np
import pytest

from edge_ppg.calibration.curve import MAXIM
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.training.spo2.material import People, exercise_material, real_material, simulated_material
from edge_ppg.training.spo2.pairs import Condition, held_out_pairs
from edge_ppg.training.spo2.windows import WindowCutter


def test_the_imposed_ratio_comes_back_unless_there_is_motion():
    cut, material = WindowCutter(Bundle.load()), simulated_material(0, 5)
    clean, steady = (cut(held_out_pairs(material, c, 8)) for c in (Condition.CLEAN, Condition.STEADY))
    assert MAXIM.spo2_pct(clean.plain_ratio) == pytest.approx(clean.spo2_pct, abs=1.5)
    assert np.abs(MAXIM.spo2_pct(steady.plain_ratio) - steady.spo2_pct).mean() > 2
    assert clean.is_high_quality.mean() > steady.is_high_quality.mean()


def test_no_real_wave_has_two_uses(data_dir):
    training, calibrating, scored = (
        {wave.tobytes() for source in material.pulses + material.artefacts for wave in source}
        for material in (
            real_material(data_dir, use).joined(exercise_material(data_dir, use)) for use in People
        )
    )
    assert len(training) > len(scored) > len(calibrating) > 100
    assert len(training | calibrating | scored) == len(training) + len(calibrating) + len(scored)
