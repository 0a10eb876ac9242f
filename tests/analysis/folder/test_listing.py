import os

import pytest

from edge_ppg.analysis.folder.listing import list_recordings

PARSED = "LocalTimestamp,EmotiBitTimestamp,PacketNumber,DataLength,TypeTag,PG\n"
RAW = "".join(f"{n},{n},1,{tag},1,100,5\n" for n, tag in enumerate(["PG", "PI", "PR", "AX"]))


def recordings_among(folder, files):
    for name, text in (files if isinstance(files, dict) else dict.fromkeys(files, "1\n")).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return [str(path.relative_to(folder)) for path in list_recordings(folder).recordings]


@pytest.mark.parametrize(
    ("files", "recordings"),
    [
        (
            ["s10.csv", "S2.csv", "s1/b.edf", "log", "x.mat"],
            ["log", "s1/b.edf", "S2.csv", "s10.csv", "x.mat"],
        ),
        (["a.csv", ".a.csv", ".git/b", "README.txt", "a.html", "we-be.json", "~$a.xlsx"], ["a.csv"]),
        (["n.sqlite", "n.sqlite-wal", "n.sqlite-shm", "n.sqlite-journal"], ["n.sqlite"]),
        (["BVP.csv.gz", "ACC.csv", "HR.csv", "IBI.csv", "tags_S1.csv", "info.txt"], ["BVP.csv.gz"]),
        (["a_PPG.txt", "a_ACC.txt", "a_PPI.txt", "b_ACC.txt"], ["a_PPG.txt", "b_ACC.txt"]),
        (
            {
                "r.hea": "# r.csv\nr 1 125\nwaves.dat 16\n",
                "waves.dat": "",
                "r.atr": "",
                "r.csv": "",
                "s.dat": "",
            },
            ["r.csv", "r.hea", "s.dat"],
        ),
        ({"m.hea": "m/2 1 125\n~ 5\nm_1 5\n", "m_1.hea": "m_1 1\nm_1.dat 16\n", "m_1.dat": ""}, ["m.hea"]),
        ({"e.csv": RAW, "e_PG.csv": PARSED, "e_B%.csv": PARSED, "e_timesyncs.csv": ""}, ["e.csv"]),
        ({"e_AX.csv": PARSED, "e_PG.csv": PARSED, "e_PI.csv": PARSED}, ["e_PG.csv"]),
        (["study.csv", "study_AB.csv", "study_PG.csv"], ["study.csv", "study_AB.csv", "study_PG.csv"]),
        (
            {
                "a.csv": "time_s,green\n",
                "b.csv": "time_s,heart_rate_bpm,beats_s\n",
                "c": "file,band,start_utc,",
            },
            ["a.csv"],
        ),
    ],
    ids=[
        *("order", "documents", "sqlite", "empatica", "polar", "wfdb", "wfdb segments"),
        *("emotibit", "emotibit without raw", "initials", "earlier results"),
    ],
)
def test_each_recording_is_listed_once(tmp_path, files, recordings):
    assert recordings_among(tmp_path, files) == recordings


def test_links_are_followed_once_and_pipes_not_at_all(tmp_path):
    (study := tmp_path / "study").mkdir()
    recordings_among(tmp_path, ["elsewhere/a.csv"])
    for name, target in {"linked": "../elsewhere", "loop": ".", "broken.csv": "nowhere"}.items():
        (study / name).symlink_to(target)
    os.mkfifo(study / "pipe.csv")
    assert recordings_among(study, []) == ["broken.csv", "linked/a.csv"]
