import numpy as np
import pytest

from edge_ppg.errors import InputError
from edge_ppg.io.files import open_file

TAGS = ["PI", "PR", "PG", "AX", "AY", "AZ", "EA"]


def packets(seconds, start_ms=50_000, tags=TAGS):
    """25 Hz in packets of two and three samples. A sample is its own number, plus 1000 for each tag."""
    lines, first = ["49990,1,1,RB,1,100,2025-01-01_10-00-00-000000"], 0
    for count in [2, 3] * 5 * seconds:
        for tag in tags:
            values = ",".join(str(first + n + 1000 * TAGS.index(tag)) for n in range(count))
            lines.append(f"{start_ms + 40 * (first + count - 1)},{len(lines)},{count},{tag},1,100,{values}")
        first += count
    return lines


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_tags_become_aligned_channels(read_lines, separator):
    result = read_lines([line.replace(",", separator) for line in packets(20)])
    assert result.rate_hz == pytest.approx(25)
    assert result.channels == ("green", "ir", "red", "acc_x", "acc_y", "acc_z")
    np.testing.assert_allclose(result.samples, np.arange(500)[:, None] + [2000, 0, 1000, 3000, 4000, 5000])


def test_a_damaged_packet_is_a_gap_in_its_channel(read_lines):
    lines = packets(20)
    lines[1 + 7 * 101] = lines[1 + 7 * 101].rpartition(",")[0]
    result = read_lines(lines)
    assert np.flatnonzero(np.isnan(result.ir)).tolist() == [252, 253, 254]
    assert not np.isnan(result.red).any()


def test_a_sensor_that_falls_silent_does_not_hold_up_a_pipe(pipe):
    lines = packets(20) + packets(20, 70_000, ["PI", "PR", "PG"])
    trickle = pipe("\n".join(lines).encode())
    given_rows = 0
    for block in open_file("-").blocks:
        given_rows += len(block)
        assert trickle.rest or given_rows > 900
    assert given_rows == 1000
    assert np.isnan(block[:, 3:]).all()


def test_a_restart_keeps_both_parts(read_lines, caplog):
    result = read_lines(packets(20) + packets(10, 3000))
    assert np.isfinite(result.green).sum() == 750
    assert "restarts" in caplog.text


def test_a_channel_can_be_chosen_by_tag(read_lines):
    result = read_lines(packets(20), ppg="PI")
    assert result.channels[:2] == ("ppg", "acc_x")
    np.testing.assert_allclose(result.ppg, np.arange(500))


def test_no_optical_packets(read_lines):
    with pytest.raises(InputError, match="no PG, PR or PI"):
        read_lines(packets(5, tags=TAGS[3:]))
