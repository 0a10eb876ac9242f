"""The export's camera page in Chromium, whose fake camera plays a video of a recorded fingertip."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

RATE_HZ = 30
FRAME_SHAPE = 60, 80

_TO_YUV = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]]) / 255
_RATE_WINDOW_S = 8


def write_video(path: Path, frames: Iterable[np.ndarray]) -> Path:
    """From RGB, of `FRAME_SHAPE` or one colour. Noise carries fractions of a level, as in a camera."""
    random, (height, width) = np.random.default_rng(0), FRAME_SHAPE
    with path.open("wb") as file:
        file.write(f"YUV4MPEG2 W{width} H{height} F{RATE_HZ}:1 Ip A1:1 C420jpeg\n".encode())
        for frame in frames:
            yuv = np.broadcast_to(frame @ _TO_YUV.T + (16, 128, 128), (*FRAME_SHAPE, 3))
            planes = np.concatenate([yuv[..., 0], yuv[::2, ::2, 1], yuv[::2, ::2, 2]], axis=None)
            noisy = planes + random.normal(0, 0.7, planes.shape)
            file.write(b"FRAME\n" + np.rint(noisy).clip(0, 255).astype(np.uint8).tobytes())
    return path


def fingertip(subject: Path) -> np.ndarray:
    """The mean colour of each frame of one of Welltory's recordings."""
    time_ms, *colours = np.loadtxt(subject / "PPG.csv.gz", delimiter=",", skiprows=1).T
    frames_ms = np.arange(time_ms[0], time_ms[-1], 1000 / RATE_HZ)
    return np.column_stack([np.interp(frames_ms, time_ms, colour) for colour in colours])


def strap_bpm(subject: Path, end_s: float) -> float:
    """Over the monitor's window. The strap has no stamps, and is taken to start with the video."""
    intervals_s = np.loadtxt(subject / "RR.txt") / 1000
    ages_s = end_s - intervals_s.cumsum()
    return 60 / intervals_s[(ages_s >= 0) & (ages_s < _RATE_WINDOW_S)].mean()


@contextmanager
def camera_page(driver: Any, export: Path, video: Path, *, is_allowed: bool = True) -> Iterator[Any]:
    """Playwright's page, with Start pressed. It keeps its readings in `readings`."""
    flags = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={video}"]
    flags.append("--use-fake-ui-for-media-stream" + "=deny" * (not is_allowed))
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    with closing(driver.chromium.launch(executable_path=program, args=flags)) as browser:
        page = browser.new_page(viewport={"width": 390, "height": 720})
        page.route("**", lambda route: route.fulfill(path=export / route.request.url.split("/", 3)[3]))
        page.add_init_script("self.readings = []; addEventListener('reading', e => readings.push(e.detail))")
        page.goto("http://localhost/index.html")
        page.get_by_role("button", name="Start").click()
        yield page


def readings_until(page: Any, time_s: int) -> list[dict[str, Any]]:
    """Waits for that many."""
    page.wait_for_function(f"readings.length >= {time_s}", polling=250, timeout=1000 * (time_s + 60))
    return page.evaluate("readings")[:time_s]


def camera_rows(export: Path, data: Path, count: int, seconds: int) -> Iterator[dict[str, str]]:
    """For subjects spread over the set, the page's heart rate against the strap's in each second shown."""
    from playwright.sync_api import sync_playwright

    subjects = sorted((data / "open/welltory/data").iterdir())
    for subject in (subjects[round(index)] for index in np.linspace(0, len(subjects) - 1, count)):
        frames = fingertip(subject)
        video = write_video(export / "finger.y4m", frames)
        with sync_playwright() as driver, camera_page(driver, export, video) as page:
            readings = readings_until(page, min(seconds, len(frames) // RATE_HZ - 3))
        shown = [
            (r["heart_rate_bpm"], strap_bpm(subject, r["time_s"])) for r in readings if r["heart_rate_bpm"]
        ]
        errors = np.array([ours - theirs for ours, theirs in shown] or [np.nan])
        yield {
            "subject": subject.name,
            "seconds shown": f"{len(shown)} of {len(readings)}",
            "bias, bpm": f"{errors.mean():.1f}",
            "mean error, bpm": f"{abs(errors).mean():.1f}",
            "within 2 bpm": f"{np.mean(abs(errors) <= 2):.0%}",
            "seconds with HRV": str(sum(r["rmssd_ms"] is not None for r in readings)),
        }
