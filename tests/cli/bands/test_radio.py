from edge_ppg.simulation.virtual.devices import DEVICE_TYPES, VirtualRing
from edge_ppg.simulation.virtual.rig import virtual_rig
from tests.cli.bands.rig import environment, needs_dbus, virtual
from tests.cli.command import edge_ppg

pytestmark = needs_dbus


def test_scan_lists_what_it_knows_and_counts_the_rest():
    stranger = virtual(VirtualRing)
    stranger.device.name, stranger.device.address = "Lamp\x1b[31m\nWe-Be", "C0:DE:00:00:00:0A"
    with virtual_rig([*(virtual(make, paired=False) for make in DEVICE_TYPES), stranger]) as rig:
        known, everything = (
            edge_ppg("scan", "--seconds", 1.5, *more, env=environment(rig)) for more in ([], ["--all"])
        )
    lines = known.stdout.splitlines()[1:]
    assert " ".join(lines[0].split()) == "We-Be 5a1e C0:DE:00:00:5A:1E -50 dBm We-Be band not paired"
    assert all(make.protocol in line for make, line in zip(DEVICE_TYPES, lines, strict=True))
    assert "Unrecognised devices: 1" in known.stderr
    assert everything.stdout.splitlines()[-1].startswith("Lamp\\x1b[31m\\nWe-Be ")


def test_pairing_with_a_passkey():
    band = virtual(paired=False)
    with virtual_rig([band]) as rig:

        def pair(typed, *options):
            return edge_ppg("pair", "We-Be", *options, input=typed, env=environment(rig))

        wrong = pair("000000\n")
        assert (wrong.returncode, "check the passkey" in wrong.stderr, band.paired) == (1, True, False)
        assert "Aborted" in pair("").stderr
        assert pair("twelve\n123456\n").stdout == "Paired with We-Be 5a1e (C0:DE:00:00:5A:1E).\n"
        assert band.paired
        assert "paired already" in pair("").stdout
        assert pair("123456\n", "--again").stdout.startswith("Paired")


def test_the_virtual_band_runs_a_command_and_passes_on_its_status():
    assert "We-Be 5a1e" in edge_ppg("virtual-band", "edge-ppg", "scan", "--seconds", 1.5).stdout
    assert edge_ppg("virtual-band", "sh", "-c", "exit 7").returncode == 7
