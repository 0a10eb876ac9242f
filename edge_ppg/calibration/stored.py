"""A sensor's curve with the range in which it is known, and the file that holds them."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edge_ppg.calibration.curve import MAXIM, Curve
from edge_ppg.errors import InputError

FORMAT = "edge-ppg calibration"
FORMAT_VERSION = 1
"""Users keep these files, so a later format must raise this and go on reading the first."""
MARGIN_PCT = 4.0
"""How far beyond its fitted range a curve is still used."""
LOWEST_PUBLISHED_PCT = 69.5
"""The least that rounds to 70%, where Maxim's own output ends: calibration studies take nobody lower."""

_LARGEST_FILE_BYTES = 1_000_000


@dataclass(frozen=True)
class Calibration:
    """What turns a ratio into a percentage."""

    curve: Curve
    fitted_ratios: tuple[float, float] | None = None
    """The lowest and highest that the curve was fitted on. None for a published curve."""
    band_kind: str | None = None
    """The name in the profile of the band that it was fitted on. None if that is not known, as for a file."""

    @property
    def usable_ratios(self) -> tuple[float, float]:
        """The fitted range with its margins, or that of a published curve."""
        if self.fitted_ratios is None:
            return 0.0, float(self.curve.ratio(LOWEST_PUBLISHED_PCT))
        low, high = self.fitted_ratios
        margin = MARGIN_PCT / abs(self.curve.slope((low + high) / 2))
        return low - margin, high + margin

    @property
    def falls_throughout(self) -> bool:
        """Whether more red always means less oxygen, as it must, wherever a fitted curve is used."""
        if self.fitted_ratios is None:
            return True
        if self.curve.slope(sum(self.fitted_ratios) / 2) >= 0:
            return False
        return all(self.curve.slope(ratio) < 0 for ratio in self.usable_ratios)

    @property
    def terms(self) -> tuple[float, ...]:
        """As the pipeline takes it: the curve, then the lowest and highest usable ratio."""
        return *self.curve, *self.usable_ratios

    def to_json(self, evidence: Mapping[str, Any]) -> str:
        """The text of a calibration file. `evidence` is kept for its owner, and never read back."""
        header = {"format": FORMAT, "format_version": FORMAT_VERSION}
        fit = {
            "curve": self.curve._asdict(),
            "fitted_ratios": self.fitted_ratios,
            "band_kind": self.band_kind,
        }
        return json.dumps(header | fit | {"evidence": evidence}, indent=1) + "\n"


PUBLISHED = {"maxim": Calibration(MAXIM)}

CalibrationChoice = Calibration | str | Path | None


def open_calibration(choice: CalibrationChoice) -> Calibration | None:
    """From the name of a published curve, or the path of a file that `edge-ppg calibrate` wrote."""
    if choice is None or isinstance(choice, Calibration):
        return choice
    if isinstance(choice, str) and choice.lower() in PUBLISHED:
        return PUBLISHED[choice.lower()]
    path = Path(choice)
    if not path.is_file():
        raise InputError(
            f"calibration {str(choice)!r} is neither a file nor a published curve ({', '.join(PUBLISHED)})"
        )
    try:
        with path.open("rb") as file:
            return parse_calibration(json.loads(file.read(_LARGEST_FILE_BYTES)), path)
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(
            f"{path} is not a usable calibration ({error}); 'edge-ppg calibrate' makes one"
        ) from error


def parse_calibration(saved: Mapping[str, Any], path: Path) -> Calibration:
    if saved["format"] != FORMAT:
        raise ValueError("it has another format")
    if saved["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} is in calibration format {saved['format_version']}; upgrade edge-ppg to use it"
        )
    low, high = map(float, saved["fitted_ratios"])
    if not isinstance(band_kind := saved.get("band_kind"), str | None):
        raise TypeError("its band_kind must be a name")
    curve = Curve(*(float(saved["curve"][name]) for name in Curve._fields))
    calibration = Calibration(curve, (low, high), band_kind)
    if not (
        all(map(math.isfinite, (*calibration.curve, high)))
        and 0 < low < high
        and calibration.falls_throughout
    ):
        raise ValueError("its curve must fall over a range of positive ratios")
    return calibration
