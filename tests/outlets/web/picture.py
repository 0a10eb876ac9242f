"""`python -m tests.outlets.web.picture` remakes docs/images/live-page.png from a virtual We-Be."""

import io
import threading
from itertools import chain, takewhile
from pathlib import Path

from PIL import Image

from edge_ppg.io.bands.devices import Devices
from edge_ppg.io.bands.readings import band_readings
from edge_ppg.io.monitor_options import MonitorOptions
from edge_ppg.io.pacing import RealTime
from edge_ppg.outlets.sharing import BandSharing
from edge_ppg.outlets.web.access import Address
from edge_ppg.outlets.web.live_page import live_page
from edge_ppg.simulation import Gestures, Scenario
from edge_ppg.simulation.virtual.air import Air, simulated_events
from edge_ppg.simulation.virtual.devices import VirtualWeBe
from edge_ppg.simulation.virtual.wearer import Wearer
from firmware_bridge.events import Event, Kind, Target
from firmware_bridge.protocols.base import BATTERY_LEVEL_UUID
from tests.outlets.web.viewers import chromium

PATH = Path(__file__).parents[3] / "docs/images/live-page.png"
WATCHED_FROM_S, BURST_S, TAKEN_S = 286, 287, 294
SCENARIO = Scenario(
    duration_s=320,
    heart_rate_bpm=[(0, 66), (80, 68), (140, 82), (220, 72), (320, 70)],
    breaths_per_min=[(0, 13), (140, 18), (320, 14)],
    spo2_pct=[(0, 98), (150, 95), (240, 97)],
    movements=[Gestures(BURST_S, BURST_S + 1.5, 0.05, 1.0, 1.0)],
    wander_to_pulse=0.4,
)


def play(outlet, is_watched, is_over):
    """At full speed until the trends are filled, and then in real time."""
    band = VirtualWeBe(Wearer(SCENARIO))
    band.name = "Simulated We-Be"
    devices, clock = Devices([Target(band.name)]), RealTime()
    sharing = BandSharing([outlet], devices, None)
    battery = Event(0, 0, Kind.PACKET, BATTERY_LEVEL_UUID, bytes([band.battery_pct]))
    events = takewhile(
        lambda _: not is_over.is_set(), chain([battery], simulated_events(band, [(0, 320)], Air()))
    )
    for taken in band_readings(devices, sharing.watched(events), MonitorOptions(calibration="maxim")):
        if taken.reading.time_s >= WATCHED_FROM_S:
            is_watched.set()
            clock.wait_for(taken.reading.time_s)
        sharing.share(taken)


def main():
    is_watched, is_over = threading.Event(), threading.Event()
    with chromium() as browser, live_page(Address("127.0.0.1", 0), is_demo=True) as outlet:
        page = browser.new_page(viewport={"width": 1100, "height": 680}, device_scale_factor=2)
        threading.Thread(target=play, args=(outlet, is_watched, is_over)).start()
        is_watched.wait()
        page.goto(f"http://{outlet.address}/")
        page.get_by_text(f"{TAKEN_S // 60}:{TAKEN_S % 60:02}").wait_for()
        picture = Image.open(io.BytesIO(page.screenshot(full_page=True)))
        is_over.set()
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(PATH, optimize=True)


if __name__ == "__main__":
    main()
