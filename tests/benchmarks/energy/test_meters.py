from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest

from benchmarks.energy import meters
from benchmarks.energy.meters import MeterError, find_meters, rail_watts
from tests.benchmarks.energy.stand_ins import PMIC_OUTPUT, answer_vcgencmd, hwmon, write_files

RANGE_UJ = 262_143_999_938


def only_meter(root):
    (meter,), problems = find_meters(root)
    assert problems == []
    return meter


def rapl_zone(root, zone, name, energy_uj):
    folder = root / "sys/class/powercap" / zone
    return write_files(folder, name=name, energy_uj=energy_uj, max_energy_range_uj=RANGE_UJ)


@pytest.fixture
def two_seconds_a_read(monkeypatch):
    monkeypatch.setattr(meters, "time", SimpleNamespace(perf_counter=count(step=2).__next__))


def test_the_power_chips_rails_are_paired_by_name():
    rails = rail_watts(PMIC_OUTPUT)
    assert len(rails) == 12
    assert rails["0V8_AON"] == pytest.approx(0.00579975 * 0.7973619)
    assert sum(rails.values()) == pytest.approx(10.7999, abs=1e-4)


def test_the_power_chip_is_read_through_vcgencmd_and_never_as_zero(monkeypatch, tmp_path):
    answer_vcgencmd(monkeypatch, tmp_path, PMIC_OUTPUT)
    meter = only_meter(tmp_path)
    assert meter.watts() == pytest.approx(12.956, abs=1e-3)  # at the input, for 10.8 W on the rails
    answer_vcgencmd(monkeypatch, tmp_path, "")
    with pytest.raises(MeterError, match="stopped answering"):
        meter.watts()


@pytest.mark.parametrize("chip", ["ina219", "ina226"])
def test_a_shunt_monitor_is_found_by_name_and_states_its_shunt(tmp_path, chip):
    hwmon(tmp_path, 0, name="cpu_thermal", power1_input=99_000_000)
    hwmon(tmp_path, 3, name=chip, power1_input=2_750_000, shunt_resistor=10_000)
    meter = only_meter(tmp_path)
    assert meter.watts() == 2.75
    assert chip.upper() in meter.source
    assert "10 milliohms" in meter.source


def test_of_three_channels_the_enabled_one_that_draws_most_is_the_supply(tmp_path):
    first = {"in1_enable": 1, "in1_input": 3300, "curr1_input": 100, "shunt1_resistor": 10_000}
    third = {"in3_enable": 1, "in3_input": 5100, "curr3_input": 600, "shunt3_resistor": 100_000}
    hwmon(tmp_path, 1, name="ina3221", in2_enable=0, **first, **third)
    meter = only_meter(tmp_path)
    assert meter.watts() == pytest.approx(3.06)
    assert "channel 3" in meter.source
    assert "100 milliohms" in meter.source


def test_rapl_counts_each_package_once(tmp_path, two_seconds_a_read):
    zones = {"intel-rapl:0": "package-0", "intel-rapl:1": "package-1", "intel-rapl:2": "psys"}
    zones |= {"intel-rapl:0:0": "core", "intel-rapl-mmio:0": "package-0"}
    folders = [rapl_zone(tmp_path, zone, name, 5) for zone, name in zones.items()]
    meter = only_meter(tmp_path)
    for folder in folders:
        write_files(folder, energy_uj=30_000_005)
    assert meter.watts() == 30


def test_a_counter_that_wraps_still_gives_the_energy_spent(tmp_path, two_seconds_a_read):
    zone = rapl_zone(tmp_path, "intel-rapl:0", "package-0", RANGE_UJ - 4_000_000)
    meter = only_meter(tmp_path)
    for energy_uj in (16_000_000, 36_000_000):
        write_files(zone, energy_uj=energy_uj)
        assert meter.watts() == 10


def test_denied_permission_is_named_and_the_other_sensors_stand(tmp_path, monkeypatch):
    def read_as_ordinary_user(path):  # a file's mode would not stop root
        if path.name == "energy_uj":
            raise PermissionError(13, "Permission denied")
        return path.read_bytes().decode()

    rapl_zone(tmp_path, "intel-rapl:0", "package-0", 0)
    hwmon(tmp_path, 0, name="ina219", power1_input=1, shunt_resistor=1)
    monkeypatch.setattr(Path, "read_text", read_as_ordinary_user)
    (meter,), (problem,) = find_meters(tmp_path)
    assert "INA219" in meter.source
    assert "energy_uj is denied; run as root" in problem


def test_a_sensor_that_gives_no_number_is_not_used(tmp_path):
    hwmon(tmp_path, 0, name="ina226", power1_input="", shunt_resistor=2000)
    found, (problem,) = find_meters(tmp_path)
    assert found == []
    assert "power1_input cannot be read" in problem
