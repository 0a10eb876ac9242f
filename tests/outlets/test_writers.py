import csv
import io
import json

import pytest

from edge_ppg.outlets.writers import WRITERS, CsvWriter, JsonLinesWriter
from edge_ppg.reading import Reading, Reason

WARMING = {"rmssd_ms": Reason.WARMING_UP, "sdnn_ms": Reason.WARMING_UP}
RECORDS = [
    Reading(9, 61.5, [7.25, 8.2], None, None, 0.9, WARMING).to_dict(),
    Reading(10, 62.0, [], 31.0, 40.5, 1.0).to_dict(),
]


def written(writer_type, records):
    stream = io.StringIO()
    writer = writer_type(stream)
    for record in records:
        writer.write(record)
    return stream.getvalue()


def test_json_lines_read_back_as_the_records():
    assert [json.loads(line) for line in written(JsonLinesWriter, RECORDS).splitlines()] == RECORDS


def test_csv_has_one_header_and_empty_cells_for_withheld_values():
    assert written(CsvWriter, RECORDS) == (
        "time_s,heart_rate_bpm,beats_s,rmssd_ms,sdnn_ms,quality,breaths_per_min,"
        "spo2_pct,spo2_ratio,perfusion_pct,forecast,withheld,biomarkers\n"
        "9,61.5,7.25 8.2,,,0.9,,,,,,rmssd_ms=warming_up sdnn_ms=warming_up,\n"
        "10,62.0,,31.0,40.5,1.0,,,,,,,\n"
    )


@pytest.mark.parametrize(
    ("text", "cell"), [("=1+1", "'=1+1"), ("@left", "'@left"), ('a,"b"\nc', 'a,"b"\nc'), ("wrist", "wrist")]
)
def test_text_stays_text_in_a_spreadsheet(text, cell):
    rows = csv.DictReader(io.StringIO(written(CsvWriter, [{"source": text, "offset_s": -1.5}])))
    assert list(rows) == [{"source": cell, "offset_s": "-1.5"}]


@pytest.mark.parametrize("writer_type", WRITERS.values())
def test_each_line_is_flushed(writer_type, tmp_path):
    path = tmp_path / "out"
    with path.open("w") as stream:
        writer_type(stream).write(RECORDS[0])
        assert path.read_text() == written(writer_type, RECORDS[:1])


def test_biomarkers_come_after_a_bands_columns_as_json():
    scores = {"=LDL, a=b": 0.25, "Na\n\x1b": 1.0}
    record = Reading(10, 62.0, [], 31.0, 40.5, 1.0, biomarkers=scores).to_dict() | {"battery_pct": 80}
    header, row = csv.reader(io.StringIO(written(CsvWriter, [record])))
    assert header[-3:] == ["withheld", "battery_pct", "biomarkers"]
    assert json.loads(row[-1]) == scores
