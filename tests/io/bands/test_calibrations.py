from dataclasses import replace

import pytest

from edge_ppg.calibration.stored import PUBLISHED
from edge_ppg.io.bands.calibrations import calibration_event
from edge_ppg.io.monitor_options import MonitorOptions
from edge_ppg.simulation.virtual.devices import VirtualRing
from firmware_bridge.events import Event, Kind, Target
from tests.firmware_bridge.streams import events_of
from tests.recordings.made_up import BAND, lines_of, merged, record, stored_events

OF_A_WE_BE = replace(PUBLISHED["maxim"], fitted_ratios=(0.4, 1.0), band_kind="We-Be")


def test_a_calibration_is_not_applied_to_another_kind_of_band(caplog):
    events = merged(events_of(connected_s=[(1, 30)]), events_of(VirtualRing, [(1, 30)], index=1))
    lines = lines_of(events, [*BAND, Target("BCL")], monitoring=MonitorOptions(calibration=OF_A_WE_BE))
    assert {line["band"] for line in lines if line["spo2_pct"]} == {"We-Be 5a1e"}
    assert caplog.messages == ["the calibration is for a We-Be, so it is not used for BCL603 0001"]


@pytest.mark.parametrize("calibration", [OF_A_WE_BE, PUBLISHED["maxim"]])
def test_a_replay_gives_the_live_spo2_unless_told_another_curve(tmp_path, calibration):
    events = merged(events_of(connected_s=[(1, 30)]))
    live = lines_of(events, monitoring=MonitorOptions(calibration=calibration))
    recorded = stored_events(record(tmp_path / "a.sqlite", [calibration_event(calibration), *events]))
    assert lines_of(recorded) == live
    lower = replace(
        calibration,
        curve=calibration.curve._replace(**{calibration.curve._fields[0]: calibration.curve[0] - 10}),
    )
    assert (
        lines_of(recorded, monitoring=MonitorOptions(calibration=lower))[-1]["spo2_pct"]
        < live[-1]["spo2_pct"]
    )


def test_a_recording_cannot_name_a_file_as_its_calibration(tmp_path, caplog):
    (path := tmp_path / "mine.json").write_text(OF_A_WE_BE.to_json({}))
    events = [Event(0, 0, Kind.CALIBRATION, "", bytes(path)), *merged(events_of(connected_s=[(1, 30)]))]
    assert lines_of(events)[-1]["spo2_pct"] is None
    assert "cannot be used" in caplog.text
