import os
from dataclasses import replace

import pytest

pytest.importorskip("tensorflow")

from edge_ppg.runtime.bundle import Bundle
from export.coral.target import write_for_coral
from export.gates import ExportError
from tests.export.coral import stand_ins


@pytest.fixture
def bundle():
    """The first two map whole as they are, and the encoder does not."""
    shipped, kept = Bundle.load(), ("heart_rate", "breathing", "encoder")
    flatbuffers, descriptions = (
        {name: part[name] for name in kept} for part in (shipped.flatbuffers, shipped.descriptions)
    )
    return replace(shipped, flatbuffers=flatbuffers, descriptions=descriptions)


@pytest.fixture
def out(tmp_path, monkeypatch):
    stand_ins.install_compiler(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    return tmp_path / "out"


def test_the_models_that_map_whole_are_compiled_together(bundle, out):
    printed = "\n".join(write_for_coral(bundle, out).notes)
    assert set(Bundle.load(out).compiled) == {"heart_rate", "breathing"}
    assert "heart_rate: 28 of 28 ops on the TPU" in printed
    assert "CPU  6 BATCH_MATMUL: Not on the list" in printed
    assert "TPU  9 CONV_2D, 2 ADD" in printed  # the stand-in logs an ADD for each model that it was given
    assert "CPU  2 RESHAPE: More than one subgraph is not supported" in printed


def test_a_model_that_does_not_compile_stays_on_the_cpu(bundle, out, monkeypatch):
    monkeypatch.setenv("STAND_IN_REFUSES", "breathing")
    notes = write_for_coral(bundle, out).notes
    assert set(Bundle.load(out).compiled) == {"heart_rate"}
    assert any("breathing stays on the CPU" in note and "Internal compiler error" in note for note in notes)


def test_nothing_is_written_if_heart_rate_does_not_compile(bundle, out, monkeypatch):
    monkeypatch.setenv("STAND_IN_REFUSES", "heart_rate")
    with pytest.raises(ExportError, match="Internal compiler error"):
        write_for_coral(bundle, out)
    assert not out.exists()


def test_heart_rate_must_map_whole(bundle, out):
    with pytest.raises(ExportError, match="BATCH_MATMUL"):
        write_for_coral(replace(bundle, flatbuffers={"heart_rate": bundle.flatbuffers["encoder"]}), out)


def test_without_the_compiler_it_says_so_and_keeps_no_earlier_compiled_file(bundle, out, monkeypatch):
    write_for_coral(bundle, out)
    monkeypatch.setenv("PATH", "")
    assert "Not compiled" in write_for_coral(bundle, out).notes[-1]
    assert not list(out.glob("*_edgetpu.tflite"))
    assert Bundle.load(out).target == "coral"
