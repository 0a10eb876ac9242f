"""The power sensors that Linux and a Pi's firmware offer, each read as watts."""

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.latency.machine import ROOT, vcgencmd
from edge_ppg.errors import EdgePpgError

_RAIL = re.compile(r"(\w+)_([AV]) (?:current|volt)\(\d+\)=(-?[\d.]+)[AV]")
# The rails miss the regulators' losses. jfikar/RPi5-power fitted this line against a meter on the supply.
_INPUT_PER_RAIL_W, _UNMETERED_W = 1.145, 0.59
_INA3221_CHANNELS = (1, 2, 3)
# Neither divides a second, so samples do not keep meeting the same part of the duty cycle.
_FILE_POLL_S, _PROCESS_POLL_S = 0.047, 0.23


class MeterError(EdgePpgError):
    """A sensor is there, but gives nothing to trust."""


@dataclass(frozen=True)
class Meter:
    """`watts` gives the present power or, from a counter, the mean since it was last called."""

    source: str
    """What it is and what it sees."""
    watts: Callable[[], float]
    poll_s: float = _FILE_POLL_S


def find_meters(root: Path = ROOT) -> tuple[list[Meter], list[str]]:
    """The sensors that can be read, those that see most of the system first; and why any others cannot."""
    meters, problems = [], []
    for open_meter in _candidates(root):
        try:
            meter = open_meter()
            meter.watts()
            meters.append(meter)
        except MeterError as error:
            problems.append(str(error))
    return meters, problems


def rail_watts(output: str) -> dict[str, float]:
    """From `vcgencmd pmic_read_adc`: each rail that has both a current and a voltage."""
    values = {(rail, unit): float(value) for rail, unit, value in _RAIL.findall(output)}
    return {
        rail: amperes * values[rail, "V"]
        for (rail, unit), amperes in values.items()
        if unit == "A" and (rail, "V") in values
    }


def _candidates(root: Path) -> Iterator[Callable[[], Meter]]:
    for name_file in sorted(root.glob("sys/class/hwmon/hwmon*/name")):
        chip = name_file.read_text().strip()
        if chip in ("ina219", "ina226"):
            yield partial(_single_shunt, chip, name_file.parent)
        elif chip == "ina3221":
            yield partial(_triple_shunt, name_file.parent)
    if rail_watts(vcgencmd("pmic_read_adc")):
        source = (
            f"the Pi 5's power chip, as {_INPUT_PER_RAIL_W} times its rails plus {_UNMETERED_W} W: a "
            "published fit to the board's input power, without USB devices, HATs and NVMe"
        )
        yield partial(Meter, source, _pmic_watts, _PROCESS_POLL_S)
    # A package's zone includes its cores', and intel-rapl-mmio counts the same package again.
    names = sorted(root.glob("sys/class/powercap/intel-rapl:*/name"))
    if zones := [name.parent for name in names if name.read_text().startswith("package")]:
        yield lambda: Meter("RAPL, which sees the processor package only", _Rapl(zones).watts)


def _single_shunt(chip: str, folder: Path) -> Meter:
    source = f"an {chip.upper()}, {_shunt(folder / 'shunt_resistor')}"
    return Meter(source, lambda: _integer(folder / "power1_input") / 1e6)


def _triple_shunt(folder: Path) -> Meter:
    """Channels are not summed, because one may feed another. The one that draws most is the supply."""

    def watts(channel: int) -> float:
        return _integer(folder / f"in{channel}_input") * _integer(folder / f"curr{channel}_input") / 1e6

    switches = {channel: folder / f"in{channel}_enable" for channel in _INA3221_CHANNELS}
    enabled = [channel for channel, switch in switches.items() if not switch.exists() or _integer(switch)]
    if not enabled:
        raise MeterError(f"every channel of the INA3221 at {folder} is disabled")
    channel = max(enabled, key=watts)
    source = f"channel {channel} of an INA3221, {_shunt(folder / f'shunt{channel}_resistor')}"
    return Meter(source, partial(watts, channel))


def _shunt(path: Path) -> str:
    return f"whose driver takes the shunt for {_integer(path) / 1000:g} milliohms (if wrong, set {path})"


def _pmic_watts() -> float:
    if not (rails := rail_watts(vcgencmd("pmic_read_adc"))):
        raise MeterError("vcgencmd pmic_read_adc stopped answering")
    return _INPUT_PER_RAIL_W * sum(rails.values()) + _UNMETERED_W


class _Rapl:
    def __init__(self, zones: list[Path]) -> None:
        self._ranges_uj = {zone: _integer(zone / "max_energy_range_uj") for zone in zones}
        self._last_s, self._last_uj = self._read()

    def watts(self) -> float:
        now_s, now_uj = self._read()
        # A counter that has wrapped reads lower than before.
        spent_uj = sum((now_uj[zone] - self._last_uj[zone]) % span for zone, span in self._ranges_uj.items())
        elapsed_s, self._last_s, self._last_uj = now_s - self._last_s, now_s, now_uj
        return spent_uj / 1e6 / elapsed_s

    def _read(self) -> tuple[float, dict[Path, int]]:
        return time.perf_counter(), {zone: _integer(zone / "energy_uj") for zone in self._ranges_uj}


def _integer(path: Path) -> int:
    try:
        return int(path.read_text())
    except PermissionError as error:
        raise MeterError(f"permission to read {path} is denied; run as root, or make it readable") from error
    except (OSError, ValueError) as error:
        raise MeterError(f"{path} cannot be read ({error})") from error
