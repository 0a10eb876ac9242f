"""On simulated files written to the repository's published layout. No real file of it was available."""

import numpy as np
import pytest

from edge_ppg import InputError
from edge_ppg.simulation import Scenario, simulate
from edge_ppg.simulation.scenario import course_at
from edge_ppg.training.spo2.openoximetry import read_openoximetry

COURSE = [(0, 98), (50, 98), (100, 76), (130, 76), (160, 98)]
RATES = [(0, 62), (40, 80), (70, 66), (110, 95), (150, 70), (200, 78)]


def write_repository(root, clock_errors_s, rates=RATES):
    """One encounter for each error of the PPG's clock. The first two are of one person."""
    (root / "waveforms/a").mkdir(parents=True)
    listing = ["patient_id,encounter_id,encounter_date"]
    for index, error_s in enumerate(clock_errors_s):
        name = f"a{index:063x}"
        listing.append(f"p{max(1, index)},{name},2021-03-04")
        band = simulate(Scenario(200, 86, ("ir", "red"), rates, spo2_pct=COURSE, variability=0.01), index)
        band.samples[900:903] = 0
        band.samples.astype("<i4").tofile(root / f"waveforms/a/{name}_ppg.dat")
        minutes, seconds = divmod(36000 + (error_s or 0), 60)
        clock = "" if error_s is None else f" {minutes // 60}:{minutes % 60:02}:{seconds:02}.250"
        labels = ("IR Signal", "Red Signal") if index % 2 else ("IR", "RED")
        signals = "".join(f"{name}_ppg.dat 32 1(0)/counts 32 0 0 0 0 {label}\n" for label in labels)
        (root / f"waveforms/a/{name}_ppg.hea").write_text(f"{name}_ppg 2 86 {200 * 86}{clock}\n{signals}")
        time_s = np.arange(15, 200, 0.5)
        rows = [
            f"2021-03-04 10:{t // 60:02.0f}:{t % 60:06.3f},,38,50,{name},"
            f"{pct + 1:.0f},{pct - 1:.0f},0,{bpm:.0f}"
            for t, pct, bpm in zip(time_s, course_at(COURSE, time_s), course_at(rates, time_s), strict=True)
        ]
        header = "Timestamp,Sample,ETCO2,ScalcO2,encounter_id,dev59_SpO2,dev60_SpO2,dev64_SpO2,dev59_HR"
        (root / f"waveforms/a/{name}_2hz.csv").write_text("\n".join([header, *rows]))
    (root / "encounter.csv").write_text("\n".join(listing))


def test_encounters_are_aligned_by_pulse_rate_whatever_their_clock_says(tmp_path):
    write_repository(tmp_path / "1.1.1", [0, 168, -3 * 3600 - 20, None])
    encounters = list(read_openoximetry(tmp_path))
    assert [encounter.person for encounter in encounters] == ["p1", "p1", "p2", "p3"]
    for encounter in encounters:
        assert encounter.spo2_pct[20:190] == pytest.approx(course_at(COURSE, np.arange(20.5, 190)), abs=2)
        assert np.isnan(encounter.samples[900:903]).all()


def test_an_encounter_that_cannot_be_aligned_is_skipped(tmp_path, caplog):
    write_repository(tmp_path, [0], rates=70)
    assert not list(read_openoximetry(tmp_path))
    assert "no clear offset" in caplog.text


def test_another_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="not the OpenOximetry"):
        list(read_openoximetry(tmp_path))
