import re

import numpy as np

from tests.cli.command import edge_ppg
from tests.io.files.signals import AXES_G, GREEN, TIMES_S, UNIX_S, lines, write


def test_a_session_is_described_and_reported_with_acceleration_from_elsewhere(tmp_path):
    kept = (TIMES_S < 10) | (TIMES_S >= 12)
    rows = lines("{:.0f},{},7", 1000 * (UNIX_S + TIMES_S[kept]), GREEN[kept])
    write(tmp_path / "session/ppg.csv", "stamp,Green (nA),eda", rows)
    axes = write(
        tmp_path / "b.csv", "time,x,y,z", lines("{},{},{},{}", UNIX_S + TIMES_S, *np.round(1000 * AXES_G.T))
    )
    options = tmp_path / "session", "--acceleration", axes
    result = edge_ppg("inspect", *options)
    facts = dict(re.split(" {2,}", line) for line in result.stdout.splitlines())
    assert facts.pop("Companion").startswith("b.csv: 50 Hz")
    assert facts == facts | {
        "Format": "delimited text",
        "green": "column 2 'Green (nA)', in nA",
        "acc_z": "column 4 'z', in 1/1000 g (judged by gravity), in b.csv",
        "Clock": "column 1 'stamp' in ms",
        "Rate": "50 Hz, from the first stamps",
        "Start": "2023-11-14 22:13:20 UTC",
        "Ignored": "column 3 'eda'",
        "Gaps": "1, of 2.00 s in all: 10.00 to 12.00 s",
    }
    assert len(edge_ppg("run", *options).stdout.splitlines()) == 20
    assert edge_ppg("report", *options, "--out", tmp_path / "a.html").returncode == 0
    assert "acc_x" in (tmp_path / "a.html").read_text()
