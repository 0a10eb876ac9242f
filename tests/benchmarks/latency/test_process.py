import subprocess
import sys

import pytest

from benchmarks.latency.process import import_s, peak_memory_mib


def test_peak_memory_is_the_commands_own():
    def measured_mib(allocated_mib):
        command = [sys.executable, "-c", f"b'x' * ({allocated_mib} << 20)"]
        return float(
            subprocess.check_output([sys.executable, "-m", "benchmarks.latency.peak_memory", *command])
        )

    assert measured_mib(150) - measured_mib(50) == pytest.approx(100, abs=3)


def test_the_command_stays_within_80_mib_and_does_not_grow():
    short_mib, long_mib = peak_memory_mib(600), peak_memory_mib(3 * 3600)
    assert long_mib <= 80
    assert long_mib - short_mib < 1.5


def test_a_command_that_fails_gives_no_figure():
    with pytest.raises(subprocess.CalledProcessError):
        import_s("a_module_that_does_not_exist")
