"""How values and times are put to a person."""


def biomarker_score(score: float) -> str:
    """The score with its scale, so that nobody takes it for a concentration."""
    return f"{score:.2f} from low (0) to high (1)"


def clock_time(duration_s: int) -> str:
    """Such as 0:07 or 25:00:07."""
    minutes, seconds = divmod(duration_s, 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def too_short(title: str, *, is_recording: bool = False) -> str:
    """Why a source gave no reading at all."""
    if is_recording:
        return f"{title} holds less than a second of signal; 'edge-ppg inspect' shows what it has"
    return f"{title} is too short: the first reading needs one second of signal"
