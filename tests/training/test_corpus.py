from collections import defaultdict

import pytest

from edge_ppg import InputError
from edge_ppg.training.corpus import Split, open_corpus, own_corpus


def splits_by_person(recordings):
    splits = defaultdict(set)
    for recording in recordings:
        splits[recording.source, recording.person].add(recording.split)
    return splits


def test_nobody_in_the_open_data_is_in_two_splits(data_dir):
    splits = splits_by_person(open_corpus(data_dir))
    assert {len(found) for found in splits.values()} == {1}
    assert sum(source == "bidmc" for source, _ in splits) == 46
    assert len({source for (source, _), found in splits.items() if Split.TEST in found}) == 5


def test_a_subfolder_is_one_person(tmp_path):
    for name in ("ann/day1.csv", "ann/more/day2.edf", "bob/day1.csv.gz", "cy.hea", "cy.dat", "notes.md"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert [(r.person, r.split) for r in own_corpus(tmp_path, None, {})] == [
        ("ann", Split.TRAIN),
        ("ann", Split.TRAIN),
        ("bob", Split.VALIDATION),
        ("cy.hea", Split.TRAIN),
    ]


def test_a_folder_without_recordings_is_named(tmp_path):
    with pytest.raises(InputError, match="holds no recordings"):
        own_corpus(tmp_path, None, {})
    with pytest.raises(InputError, match="lacks some of the open sets"):
        open_corpus(tmp_path)
