import pytest

from edge_ppg.analysis.report.output import new_report
from edge_ppg.analysis.report.page import OPENING
from edge_ppg.errors import InputError


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("earlier.html", "give --out"),
        ("link.html", "not a report"),
        ("folder", "not a report"),
        ("missing/new.html", "cannot write"),
    ],
)
def test_a_bad_path_is_refused_before_any_work(tmp_path, name, cause):
    (tmp_path / "earlier.html").write_text(OPENING)
    (tmp_path / "link.html").symlink_to("earlier.html")
    (tmp_path / "folder").mkdir()
    with pytest.raises(InputError, match=cause):
        new_report(tmp_path / name, may_replace=False).__enter__()


def test_a_file_that_appears_meanwhile_is_kept(tmp_path):
    path = tmp_path / "new.html"
    with pytest.raises(InputError), new_report(path, may_replace=True):
        path.write_text("notes")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["notes"]
