import pytest

from edge_ppg.io.wording import clock_time, printable


@pytest.mark.parametrize(("seconds", "text"), [(7, "0:07"), (754, "12:34"), (90007, "25:00:07")])
def test_clock_time(seconds, text):
    assert clock_time(seconds) == text


def test_printable_keeps_letters_and_spells_out_controls():
    assert printable("Zoë 脈拍 [1].csv") == "Zoë 脈拍 [1].csv"
    assert printable("a\x1b[2J\nb\udcff") == r"a\x1b[2J\nb\udcff"
