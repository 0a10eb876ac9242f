"""The topics of one source."""

import re
import zlib
from dataclasses import dataclass

ONLINE, OFFLINE = "online", "offline"
_LONGEST_NAME = 60


def topic_name(text: str) -> str:
    """Any text as one level of a topic, in the letters that Home Assistant allows there.

    Where anything had to change, a checksum of the text keeps it apart from others that look the same.
    """
    plain = re.sub("[^A-Za-z0-9_-]+", "-", text)[:_LONGEST_NAME]
    if plain == text:
        return text
    return f"{plain.strip('-')}-{zlib.crc32(text.encode(errors='backslashreplace')):08x}".lstrip("-")


@dataclass(frozen=True)
class Topics:
    base: str
    source_key: str

    @property
    def root(self) -> str:
        return f"{self.base}/{topic_name(self.source_key)}"

    @property
    def state(self) -> str:
        return f"{self.root}/state"

    @property
    def availability(self) -> str:
        return f"{self.root}/availability"

    @property
    def device_id(self) -> str:
        """For Home Assistant."""
        return f"{topic_name(self.base)}_{topic_name(self.source_key)}"
