import numpy as np
import pytest

from edge_ppg.outlets.terminal.trace import draw_trace


def test_a_ramp_rises_from_left_to_right():
    top, bottom = draw_trace(np.arange(100.0), 20, 2)
    assert (bottom[0], top[0], bottom[-1], top[-1]) == ("⣀", " ", " ", "⠉")


@pytest.mark.parametrize("ascii_only", [False, True])
@pytest.mark.parametrize(("columns", "rows"), [(1, 1), (7, 3), (200, 8)])
def test_fills_the_size_asked_for(columns, rows, ascii_only):
    lines = draw_trace(np.sin(np.arange(175) / 4), columns, rows, ascii_only=ascii_only)
    assert [len(line) for line in lines] == [columns] * rows
    assert all(line.strip() for line in lines)
    assert "".join(lines).isascii() == ascii_only


def test_a_narrow_screen_keeps_a_one_sample_peak():
    for position in range(0, 200, 7):
        values = np.zeros(200)
        values[position] = 1
        assert draw_trace(values, 5, 2)[0].strip()


def test_a_flat_signal_is_a_level_line_and_lost_samples_are_a_gap():
    values = np.repeat([3.0, np.nan, 3.0], 30)
    above, level, below = draw_trace(values, 9, 3, ascii_only=True)
    assert (above + below).isspace()
    assert len(level.split()) == 2
    assert draw_trace(np.full(9, np.nan), 2, 1) == ["  "]
