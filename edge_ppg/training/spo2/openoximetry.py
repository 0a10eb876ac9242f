"""Reads a user's copy of the OpenOximetry Repository.

It is written from the publishers' description of the layout, and tested only on files made to match that.
"""

import csv
import logging
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from edge_ppg.calibration.labelled import Labelled
from edge_ppg.calibration.reference import ReferenceTable, each_second, median_in_range
from edge_ppg.errors import InputError
from edge_ppg.fields import OPTIONAL_OUTPUTS
from edge_ppg.io.files import open_file
from edge_ppg.monitor import Monitor
from edge_ppg.pipeline.front_end import RATE_WINDOW_S
from edge_ppg.pipeline.oximetry.window import RED_IR

log = logging.getLogger(__name__)

_HOUR_S = 3600
_CLOCK_ERROR_S = 300
_LARGEST_RATE_ERROR_BPM = 3.0
_CLEAR_MATCH = 0.7  # of the error at a typical offset


def read_openoximetry(folder: Path) -> Iterator[Labelled]:
    """Every encounter with raw red and infrared. One that cannot be read or aligned gets a warning."""
    listing = next(iter(sorted([*folder.glob("encounter.csv"), *folder.glob("*/encounter.csv")])), None)
    if listing is None:
        raise InputError(f"{folder} is not the OpenOximetry Repository: it has no encounter.csv")
    with listing.open(encoding="utf-8-sig", newline="") as lines:
        patients = {row.get("encounter_id"): row.get("patient_id") for row in csv.DictReader(lines)}
    for header in tqdm(sorted(listing.parent.glob("waveforms/*/*_ppg.hea")), "reading", unit="encounter"):
        encounter = header.name.removesuffix("_ppg.hea")
        try:
            if not (patient := patients.get(encounter)):
                raise InputError("encounter.csv does not say whose it is")
            yield _read_encounter(header, header.with_name(f"{encounter}_2hz.csv"), patient)
        except InputError as error:
            log.warning(f"encounter {encounter[:8]} is skipped: {error}")


def _read_encounter(header: Path, oximeters: Path, patient: str) -> Labelled:
    text = header.read_text(errors="replace")
    names = {c: m[1] for c in RED_IR if (m := re.search(rf"\d\s+({c}(?: signal)?)\s*$", text, re.I | re.M))}
    if len(names) < len(RED_IR):
        raise InputError("it has no signals called red and IR")
    source = open_file(header, columns=names)
    samples = np.concatenate([np.empty((0, len(source.channels))), *source.blocks])
    samples[samples == 0] = np.nan
    monitor = Monitor(source.rate_hz, source.channels, without=OPTIONAL_OUTPUTS)
    rates_bpm = np.array([reading.heart_rate_bpm for reading in monitor.push(samples)], float)

    table = ReferenceTable(oximeters)
    if not (rate_columns := [i for i, key in enumerate(table.keys) if re.fullmatch(r"dev\d+hr", key)]):
        raise InputError("it has no oximeter pulse rate to align by")
    pulse = median_in_range(table.values(rate_columns), 25, 250)
    clock = re.search(r"^\S+ \d+ \S+ \d+ (\d+):(\d+):([\d.]+)", text, re.M)
    clock_s = float(np.dot([_HOUR_S, 60, 1], list(map(float, clock.groups())))) if clock else None
    spo2_pct = each_second(table.spo2_pct(), _start_s(rates_bpm, pulse, clock_s), len(rates_bpm))
    return Labelled(patient, source.rate_hz, source.channels, samples, spo2_pct)


def _start_s(rates_bpm: np.ndarray, pulse: np.ndarray, clock_s: float | None) -> float:
    """When the PPG starts on the oximeters' clock, by pulse rate: to align by SpO2 would flatter the error.

    The header's clock can be minutes out, and whole hours besides.
    """
    count = len(rates_bpm)
    earliest_s = pulse[0, 0] - count
    reference_bpm = each_second(pulse, earliest_s, int(pulse[-1, 0] - earliest_s) + count)
    least_overlap_s = max(60, min(np.isfinite(rates_bpm).sum(), np.isfinite(reference_bpm).sum()) // 2)
    errors_bpm = {}
    for shift_s in range(len(reference_bpm) - count):
        # A reading is the mean of the seconds before it.
        start_s = earliest_s + shift_s + RATE_WINDOW_S // 2
        if clock_s is None or (start_s - clock_s + _CLOCK_ERROR_S) % _HOUR_S <= 2 * _CLOCK_ERROR_S:
            error = np.abs(reference_bpm[shift_s : shift_s + count] - rates_bpm)
            if np.isfinite(error).sum() >= least_overlap_s:
                errors_bpm[start_s] = float(np.nanmean(error))
    if errors_bpm:
        best_s = min(errors_bpm, key=errors_bpm.__getitem__)
        if errors_bpm[best_s] < min(
            _LARGEST_RATE_ERROR_BPM, _CLEAR_MATCH * np.median(list(errors_bpm.values()))
        ):
            return best_s
    raise InputError("its pulse rate matches the oximeters' at no clear offset")
