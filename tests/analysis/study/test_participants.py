"""Names for people, from the paths of their recordings."""

from pathlib import PurePath

import pytest

from edge_ppg.analysis.study.participants import participants_of, telling_path


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        ("raw/S01/BVP.csv.gz raw/S02/BVP.csv", "S01 S02"),
        ("set/P02/Watch/PPG.csv set/P03/Watch/PPG.csv", "P02 P03"),
        ("ann.edf bo.v2.csv", "ann bo.v2"),
        ("S01/monday.csv S02/friday.csv", "S01 S02"),
        ("S01/a.csv S01/b.csv S02/a.csv", "S01/a S01/b S02/a"),
        ("a.csv a.edf", "a a"),
        ("set/P02/E4/BVP.csv", "P02"),
        ("set/ann.csv", "ann"),
    ],
)
def test_participants_are_what_differs(paths, names):
    assert participants_of(list(map(PurePath, paths.split()))) == names.split()


@pytest.mark.parametrize(
    ("path", "telling"),
    [
        ("/a/S01/BVP.csv", "S01/BVP.csv"),
        ("/a/ann/BVP.csv", "ann/BVP.csv"),
        ("/a/S01/night.edf", "night.edf"),
        ("/PPG.csv", "PPG.csv"),
    ],
)
def test_a_file_that_names_only_its_sensor_takes_its_folder(path, telling):
    assert telling_path(PurePath(path)) == PurePath(telling)
