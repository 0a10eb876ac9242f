"""The plain install, in a new environment and away from the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.install

CHECKOUT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def elsewhere(tmp_path_factory):
    """A folder with a new environment in `venv`. The tests share it to fetch the dependencies once."""
    folder = tmp_path_factory.mktemp("elsewhere")
    run(folder, sys.executable, "-m", "venv", "venv")
    return folder


def run(folder, *command):
    env = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHONPATH", "GIT_"))}
    result = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def check_install(folder, requirement):
    run(folder, "venv/bin/pip", "uninstall", "--yes", "edge-ppg")
    run(folder, "venv/bin/pip", "install", "--no-compile", requirement)

    reading = json.loads(run(folder, "venv/bin/edge-ppg", "run", "demo", "--seconds", "20").splitlines()[-1])
    assert reading["heart_rate_bpm"] == pytest.approx(68, abs=4)
    for package in ("benchmarks", "edge_ppg", "export", "firmware_bridge"):
        location = run(folder, "venv/bin/python", "-c", f"import {package}; print({package}.__file__)")
        assert Path(location).is_relative_to(folder)


def test_from_a_built_wheel(elsewhere):
    run(elsewhere, "venv/bin/pip", "wheel", "--no-deps", CHECKOUT)
    (wheel,) = elsewhere.glob("edge_ppg-*-py3-none-any.whl")
    check_install(elsewhere, wheel)

    installed = run(elsewhere, "venv/bin/pip", "list").lower()
    assert not [name for name in ("tensorflow", "keras", "pandas", "neurokit2") if name in installed]
    assert "p99" in run(elsewhere, "venv/bin/python", "-m", "benchmarks.run", "--seconds", "20")


def test_from_a_git_url(elsewhere):
    # A repository of its own, so that what is tested is the working tree, less what git ignores.
    repository = elsewhere / "edge-ppg.git"
    run(elsewhere, "git", "init", "--bare", repository)
    git = ["git", f"--git-dir={repository}", f"--work-tree={CHECKOUT}"]
    settings = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    run(CHECKOUT, *git, "add", "--all")
    run(CHECKOUT, *git, *settings, "commit", "--message", "Snapshot")
    check_install(elsewhere, f"git+{repository.as_uri()}")
