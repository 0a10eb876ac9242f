"""Viewers of the live page: a plain HTTP client, and Debian's Chromium."""

import json
import re
import shutil
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from tests.waiting import TIMEOUT_S

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def requested(address, path="/feed", method="GET", **headers):
    with closing(HTTPConnection(*address, timeout=TIMEOUT_S)) as connection:
        connection.request(method, path, headers={k.replace("_", "-"): v for k, v in headers.items()})
        with connection.getresponse() as response:
            yield response


def status_of(address, path="/feed", **headers):
    with requested(address, path, **headers) as response:
        return response.status


def link_in(said):
    """The link that a run printed, or put in the file that it named."""
    kept = re.search(r"this log, in (.*)", said)
    return re.search(r"http://\S+", Path(kept[1]).read_text() if kept else said)[0]


def feed_at(link):
    parts = urlsplit(link)
    return requested((parts.hostname, parts.port), Authorization=f"Bearer {parts.fragment}")


def source_lines(response):
    return (line for line in map(json.loads, response) if "source" in line)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver, closing(driver.chromium.launch(executable_path=CHROMIUM)) as browser:
        yield browser
