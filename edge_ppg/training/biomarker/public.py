"""The two public sets with blood values, as cohorts. Neither has a gap between blood and pulse."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from edge_ppg.errors import InputError, MissingExtraError
from edge_ppg.io.files.streams import Text
from edge_ppg.pipeline.outputs.biomarkers import SEGMENT_S
from edge_ppg.training.biomarker.writing import FIRST_DAY, Participant, write_cohort
from edge_ppg.training.corpus import hb_ppg

_HB_PPG_LABS = {"hemoglobin": "Hemoglobin (g/L)", "glucose": "Blood glucose (mmol/L)"}
_MAX30102_RATE_HZ = 25


def convert(name: str, data: Path, folder: Path) -> None:
    """`data` is the folder that holds `open/`."""
    try:
        participants = list({"hb-ppg": _hb_ppg, "hb-max30102": _hb_max30102}[name](data))
    except (KeyError, ValueError, IndexError) as error:
        raise InputError(f"{data / 'open' / name} is not laid out as published: {error!r}") from error
    if not participants:
        raise InputError(f"{data} has no open/{name}; docs/biomarkers.md says where it comes from")
    write_cohort(folder, participants)


def _hb_ppg(data: Path) -> Iterator[Participant]:
    """The 850 nm channel, without the two people who share one signal."""
    if not (recordings := hb_ppg(data)):
        return
    if not find_spec("openpyxl"):
        raise MissingExtraError("Reading Hb-PPG's workbook", "train")
    from openpyxl import load_workbook

    header, *rows = (
        load_workbook(data / "open/hb-ppg/Hb_PPG_Dataset/subject information.xlsx").worksheets[0].values
    )
    people = {str(row[0]): dict(zip(header, row, strict=True)) for row in rows}
    for recording in recordings:
        person, source = people[recording.person], recording.open()
        labs = [
            (FIRST_DAY, name, person[column])
            for name, column in _HB_PPG_LABS.items()
            if person[column] != "/"
        ]
        samples = np.concatenate(list(source.blocks))[:, 0]
        yield Participant(
            recording.person,
            person["Age (year)"],
            person["Gender"],
            labs,
            "ir",
            source.rate_hz,
            [(FIRST_DAY, samples)],
        )


def _hb_max30102(data: Path) -> Iterator[Participant]:
    """The column called red, which is the infrared one.

    A recording is one segment long, or a sample short. So that sample is repeated, and the pulse is turned
    upright here, since the encoder would restart on finding it upside down.
    """
    for path in sorted((data / "open/hb-max30102/raw").glob("*.csv*")):
        rows = [line.split(",") for line in Text(path).preview() if line][1:]
        counts = np.array([float(row[0]) for row in rows])
        upright = np.pad(-counts, (0, int(len(counts) < SEGMENT_S * _MAX30102_RATE_HZ)), "edge")
        *_, sex, age_years, hemoglobin = rows[0]
        labs = [(FIRST_DAY, "hemoglobin", float(hemoglobin))]
        yield Participant(
            path.name.partition(".")[0],
            float(age_years),
            sex,
            labs,
            "ir",
            _MAX30102_RATE_HZ,
            [(FIRST_DAY, upright)],
        )
