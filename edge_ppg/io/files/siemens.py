"""The pulse log of a Siemens MRI scanner: one line of samples and markers, then a footer."""

import re
import warnings
from dataclasses import replace

import numpy as np

from edge_ppg.errors import InputError
from edge_ppg.io.files.arrays import ArrayTable, in_memory
from edge_ppg.io.files.columns import Column
from edge_ppg.io.files.dates import DAY_S

_HEADER_NUMBERS = 4
_LEAST_MARKER = 5000
_RATES_HZ = (50, 100, 200, 400)


def open_siemens(name: str, text: str) -> ArrayTable:
    # Newer scanners put notes between the markers 5002 and 6002. The samples end at 5003.
    body, *footer = re.split(r"\s5003\b|\nECG ", re.sub(r"(?s) 5002 .*?( 6002\b|$)", "", text), maxsplit=1)
    try:
        with warnings.catch_warnings(action="error"):  # which is all that older numpy gives
            numbers = np.fromstring(body, np.float32, sep=" ")[_HEADER_NUMBERS:]
    except (ValueError, DeprecationWarning) as error:
        raise InputError(f"{name} is not a Siemens pulse log: it has words among its samples") from error
    samples = numbers[numbers < _LEAST_MARKER]
    table = in_memory(name, "Siemens pulse log", [Column("PULS", alias="ppg")], [samples])

    # The rate is written nowhere, but the footer has the start and the end in ms since midnight.
    times_ms = dict(re.findall(r"Log(Start|Stop)MDHTime:\s*(\d{1,9})", "".join(footer)))
    if len(times_ms) == 2 and (span_s := (int(times_ms["Stop"]) - int(times_ms["Start"])) / 1000 % DAY_S):
        usual_hz = (hz for hz in _RATES_HZ if abs(len(samples) / span_s / hz - 1) < 0.03)
        table.layout = replace(table.layout, stated_rate_hz=next(usual_hz, None))
    return table
