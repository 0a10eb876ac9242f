"""Without an accelerometer, steps can pass for a pulse. The leap in rate as they begin gives them away."""

_LEAP_BPM = 30.0
_DRIFT_BPM_PER_S = 0.1
_ESTABLISHED_S = 15
_LONGEST_HOLD_S = 180


class LeapGuard:
    """Refuses a rate far from an established one, for a while or until the beats bear it out."""

    def __init__(self) -> None:
        self._last_bpm = 0.0
        self._last_s = 0
        self._followed_s = 0

    def allows(self, time_s: int, bpm: float, is_counted: bool) -> bool:
        """Whether to show a rate. `is_counted` means that trusted beats fill its window."""
        since_s = time_s - self._last_s
        if abs(bpm - self._last_bpm) > _LEAP_BPM + _DRIFT_BPM_PER_S * since_s:
            if self._followed_s >= _ESTABLISHED_S and since_s <= _LONGEST_HOLD_S and not is_counted:
                return False
            self._followed_s = 0
        self._last_bpm, self._last_s = bpm, time_s
        self._followed_s += 1
        return True

    def forget(self) -> None:
        """Accept any rate next, as when the band may have changed wrists."""
        self._followed_s = 0
