import csv
from datetime import datetime

import edfio
import numpy as np
import pytest

from edge_ppg.errors import InputError
from edge_ppg.io.files import open_file
from edge_ppg.recordings.conversion import convert
from edge_ppg.recordings.recording import Recording
from edge_ppg.simulation.virtual.devices import VirtualOximeter, VirtualRing
from firmware_bridge.events import Role, Target
from tests.firmware_bridge.streams import PROTOCOLS, events_of, run_stream, without_packets
from tests.recordings.made_up import BAND, NEW_YEAR_US, clock, merged, record


@pytest.fixture(scope="module")
def band_events():
    return without_packets(events_of(connected_s=[(1.25, 20), (25, 40)]), 100)


@pytest.fixture(scope="module")
def recording(tmp_path_factory, band_events):
    """Two bands and an oximeter, on a Pi whose clock is put an hour forward on the way."""
    others = (events_of(VirtualRing, [(1, 15)], index=1), events_of(VirtualOximeter, [(10, 40)], index=2))
    events = merged(band_events, *others, [clock(5, NEW_YEAR_US + 3600 * 10**6)])
    targets = [*BAND, Target("BCL"), Target("Oxi", Role.REFERENCE)]
    with Recording(record(tmp_path_factory.mktemp("recording"), events, targets)) as opened:
        yield opened


@pytest.mark.parametrize(("suffix", "counts"), [(".csv", 0.01), (".edf", 0.1), (".BDF", 0.01)])
def test_a_conversion_opens_again_with_its_samples_gaps_and_time(
    recording, band_events, tmp_path, suffix, counts
):
    path = tmp_path / f"out{suffix}"
    convert(recording, path, "we-be")
    source, (stream, rows) = open_file(path), run_stream(band_events)
    channels = PROTOCOLS["We-Be"].channels
    assert (source.rate_hz, set(source.channels)) == (pytest.approx(100, abs=1e-3), set(channels))
    reopened = np.concatenate(list(source.blocks))[
        : len(rows) - 1, [source.channels.index(name) for name in channels]
    ]
    # The reader bridges nothing, but it may lose the sample at the edge of a gap.
    lost = np.isnan(reopened[:, 0])
    assert np.isnan(rows[:-1, 0]).sum() <= lost.sum() <= np.isnan(rows[:-1, 0]).sum() + 4
    np.testing.assert_allclose(reopened[~lost, :4], rows[:-1][~lost, :4], atol=counts)
    np.testing.assert_allclose(reopened[~lost, 4:], rows[:-1][~lost, 4:7], atol=1e-4)
    assert source.start_utc.timestamp() == pytest.approx(
        NEW_YEAR_US / 1e6 + 3600 + stream.sampler.grid.origin_s, abs=1e-3
    )
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.filterwarnings("error")
def test_another_library_reads_the_edf(recording, band_events, tmp_path):
    convert(recording, tmp_path / "out.edf", "1")
    edf, (_, rows) = edfio.read_edf(tmp_path / "out.edf"), run_stream(band_events)
    assert edf.is_continuous
    assert (edf.startdatetime - datetime(2024, 1, 1, 1)).total_seconds() == pytest.approx(1.25, abs=0.03)
    np.testing.assert_allclose(edf.get_signal("ir").data[:500], rows[:500, 1], atol=0.1)
    np.testing.assert_allclose(edf.get_signal("reference SpO2").data[1200:3000], 97, atol=0.01)


def test_the_table_holds_extras_and_the_reference_even_in_gaps(recording, tmp_path):
    convert(recording, tmp_path / "out.csv", "C0:DE:00:00:5A:1E")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [(rows[at]["gsr"], rows[at]["reference_spo2_pct"]) for at in (100, 1200, 2100)] == [
        ("0", ""),
        ("0", "97"),
        ("", "97"),
    ]


@pytest.mark.parametrize(
    ("name", "band", "message"),
    [
        ("a.xlsx", "1", "must end in"),
        ("a.csv", None, r"1 \(We-Be 5a1e\), 2 \(BCL"),
        ("a.csv", "3", "choose one"),
    ],
)
def test_a_refusal_leaves_no_file(recording, tmp_path, name, band, message):
    with pytest.raises(InputError, match=message):
        convert(recording, tmp_path / name, band)
    assert not list(tmp_path.iterdir())


def test_an_existing_file_is_kept(recording, tmp_path):
    (tmp_path / "a.csv").write_text("precious")
    with pytest.raises(InputError, match="never overwritten"):
        convert(recording, tmp_path / "a.csv", "1")
    assert (tmp_path / "a.csv").read_text() == "precious"
