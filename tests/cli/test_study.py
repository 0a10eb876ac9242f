"""`edge-ppg study` and `edge-ppg beats`, on two simulated Empatica sessions, and the page about them."""

import csv
import io
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import edge_ppg as package
from edge_ppg.analysis.hrv.figures import KEYS
from edge_ppg.simulation import Scenario, simulate
from tests.cli.command import ENVIRONMENT, TIMEOUT_S, edge_ppg, on_terminal
from tests.docs.examples import ROOT, blocks

START_S = 1_741_082_400  # 2025-03-04 10:00 UTC
PAGE = ROOT / "docs/study.md"


@pytest.fixture(scope="module")
def bands():
    """They rest for 70 s, and then their hearts and breathing speed up at once."""
    changes = {
        "breaths_per_min": [(69, 11), (70, 22)],
        "duration_s": 140,
        "rate_hz": 64,
        "channels": ("green",),
    }
    return {
        name: simulate(Scenario(heart_rate_bpm=[(69, bpm), (70, bpm + 25)], variability=0.05, **changes), bpm)
        for name, bpm in (("S01", 60), ("S02", 75))
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory, bands):
    folder = tmp_path_factory.mktemp("lab") / "study"
    for name, band in bands.items():
        (folder / name / "strap").mkdir(parents=True)
        np.savetxt(
            folder / name / "BVP.csv", [START_S, 64, *(band.samples.mean() - band.samples[:, 0])], "%.2f"
        )
        (folder / name / "tags.csv").write_text(f"{START_S + 70}\n")
        (folder / name / "strap/IBI.csv").write_text("duration\n800\n810\n")
    return folder


def rows_of(result, status=0):
    assert result.returncode == status, result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout)))


@pytest.fixture(scope="module")
def tagged(folder):
    return rows_of(edge_ppg("study", folder))


def test_each_condition_has_its_own_figures_and_none_of_the_one_before(tagged, bands):
    assert list(tagged[0])[:17] == ["participant", "condition", "start_s", "end_s", "heart_rate_bpm", *KEYS]
    expected = [(name, condition) for name in bands for condition in ("before tag 1", "after tag 1")]
    assert [(row["participant"], row["condition"]) for row in tagged] == expected
    for row in tagged:
        true_s = bands[row["participant"]].upstrokes_s + 0.06
        true_ms = 1000 * np.diff(true_s[(true_s > float(row["start_s"])) & (true_s < float(row["end_s"]))])
        assert float(row["heart_rate_bpm"]) == pytest.approx(60_000 / true_ms.mean(), abs=1)
        assert float(row["sdnn_ms"]) == pytest.approx(true_ms.std(ddof=1), abs=2)
        assert float(row["rmssd_ms"]) == pytest.approx(np.sqrt(np.mean(np.diff(true_ms) ** 2)), abs=2)
        assert float(row["rise_time_s"]) < 0.2
        assert not row["lf_ms2"] and "lf_ms2=too_short" in row["withheld"]
        assert not row["breaths_per_min"] or (float(row["breaths_per_min"]) > 18) == (
            row["start_s"] == "70.0"
        )


def test_python_and_the_beat_table_agree_with_the_study(folder, tagged):
    path = folder / "S01/BVP.csv"
    result = package.analyse(path)
    assert {name: str(result.hrv(70, 1000)[name] or "") for name in ("sdnn_ms", "hf_ms2")} == {
        name: tagged[1][name] for name in ("sdnn_ms", "hf_ms2")
    }
    table, listed = result.beat_table(), rows_of(edge_ppg("beats", path))
    assert list(table) == list(listed[0]) and not listed[0]["interval_ms"]
    assert table["interval_ms"][1:].tolist() == [float(row["interval_ms"] or "nan") for row in listed[1:]]
    times_s, lengths_s = np.loadtxt(io.StringIO(edge_ppg("beats", path, "--format", "kubios").stdout)).T
    assert 1000 * lengths_s == pytest.approx(table["interval_ms"].dropna().to_numpy(), abs=0.11)
    assert times_s == pytest.approx(np.cumsum(lengths_s), abs=0.005)

    above, below = result.plot(10, 30).axes
    assert above.get_xlim() == (10, 30)
    assert len(below.lines[0].get_xdata()) == table["time_s"].between(10, 30).sum()
    with pytest.raises(package.InputError, match="none of the recording's 140 s"):
        result.hrv(200, 300)


def test_events_are_by_participant_and_what_does_not_fit_is_said(folder, tmp_path):
    events = tmp_path / "plan.csv"
    events.write_text(
        "participant,condition,start,end\ns01,=rest,0,60\nS01,late,100,200\nS01,lost,500,600\nS09,x,0,9\n"
    )
    result = edge_ppg("study", folder, "--events", events)
    rest, late, lost, other = rows_of(result, 1)
    assert rest["condition"] == "'=rest" and rest["rmssd_ms"] and not rest["warnings"]
    assert (late["end_s"], late["warnings"]) == ("140", "late reaches 60 s beyond the recording")
    assert not lost["heart_rate_bpm"] and lost["warnings"] == "lost lies outside the recording"
    assert other["participant"] == "S02" and "no participant called S02" in other["error"]
    assert "no recording: S09" in result.stderr


def test_windows_of_chosen_files_on_a_terminal(folder):
    with on_terminal("study", folder, "--window", 60, "--include", "s02") as terminal:
        assert terminal.finish() == 0
    assert "S02 window 2" in terminal.text and "SDNN" in terminal.text
    assert "S01 window" not in terminal.text and "window 3" not in terminal.text
    assert "matches none" in edge_ppg("study", folder, "--include", "*.edf").stderr


def test_clock_times_fit_a_file_whose_stamps_name_no_zone(tmp_path, bands):
    pulse = bands["S01"].samples[:2560, 0]
    lines = (f"2025-03-04 10:00:{n / 64:09.6f},{value:.1f}\n" for n, value in enumerate(pulse))
    (tmp_path / "ann.csv").write_text("time,ppg\n" + "".join(lines))
    (tmp_path / "events.csv").write_text("condition,start,end\nrest,10:00:05,10:00:35\n")
    row = json.loads(
        edge_ppg("study", tmp_path, "--format", "jsonl", env=ENVIRONMENT | {"TZ": "JST-9"}).stdout
    )
    assert (row["participant"], row["start_s"], row["end_s"], row["warnings"]) == ("ann", 5, 35, None)


def test_a_cluster_gives_the_same_table(folder, tagged):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster:
        result = edge_ppg(
            "study",
            "study",
            "--scheduler",
            cluster.scheduler_address,
            cwd=folder.parent,
            env=ENVIRONMENT | {"PYTHONPATH": str(ROOT)},
        )
    assert rows_of(result) == tagged


def test_reports_are_named_for_their_participant_and_show_its_conditions(folder, tmp_path):
    assert (
        edge_ppg(
            "report", folder / "S01/BVP.csv", cwd=tmp_path, env=ENVIRONMENT | {"PYTHONPATH": str(ROOT)}
        ).returncode
        == 0
    )
    page = (tmp_path / "S01-BVP.html").read_text()
    for part in (
        "<title>S01/BVP.csv</title>",
        "2. after tag 1",
        "Tachogram",
        "Poincaré plot",
        "Spectrum of the",
    ):
        assert part in page


def test_the_pages_commands_run(folder, tmp_path):
    shutil.copytree(folder / "S01", tmp_path / "study/S01")
    (tmp_path / "events.csv").write_text(blocks(PAGE, "csv")[0])
    script = f'set -e; edge-ppg() {{ "$PYTHON" -m edge_ppg "$@"; }}\n{"".join(blocks(PAGE, "sh"))}'
    environment = ENVIRONMENT | {"PYTHON": sys.executable, "PYTHONPATH": str(ROOT), "TZ": "UTC"}
    subprocess.run(["bash", "-c", script], cwd=tmp_path, env=environment, timeout=TIMEOUT_S, check=True)
    rest, speech = csv.DictReader(io.StringIO((tmp_path / "planned.csv").read_text()))
    assert (rest["condition"], speech["start_s"], speech["end_s"]) == ("rest", "70.0", "130.0")


def test_galaxyppg_has_its_conditions_and_no_errors(data_dir):
    rows = rows_of(
        edge_ppg("study", data_dir / "open/galaxyppg", "--include", "P04", "--without", "breathing")
    )
    assert len(rows) == 20 and {row["participant"] for row in rows} == {"P04"}
    assert rows[1]["condition"] == "baseline"
    assert float(rows[1]["rmssd_ms"]) == pytest.approx(33, abs=6)  # the strap's
