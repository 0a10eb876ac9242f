"""What a user chooses about a monitor before the source has told its rate and channels."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from edge_ppg.calibration.stored import CalibrationChoice, open_calibration
from edge_ppg.fields import check_without
from edge_ppg.monitor import Monitor
from edge_ppg.runtime.bundle import DEFAULT_BUNDLE, Bundle


@dataclass(frozen=True)
class MonitorOptions:
    """The keyword arguments of `Monitor`. They are checked at once: a band's first samples can be far off."""

    bundle: str | Path | None = None
    calibration: CalibrationChoice = None
    without: Collection[str] = ()
    accelerator: str | None = None

    def __post_init__(self) -> None:
        check_without(self.without)
        object.__setattr__(self, "calibration", open_calibration(self.calibration))
        if self.bundle is not None or self.accelerator is not None:
            Bundle.load(self.bundle or DEFAULT_BUNDLE, self.accelerator)

    def new_monitor(
        self, rate_hz: float, channels: Sequence[str], own_calibration: CalibrationChoice = None
    ) -> Monitor:
        """`own_calibration` is the source's, and is used unless the user chose one."""
        return Monitor(
            rate_hz,
            channels,
            self.bundle,
            self.calibration or own_calibration,
            self.without,
            self.accelerator,
        )
