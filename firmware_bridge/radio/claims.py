"""Keeps two links, in one process or in two, from taking the same device."""

import hashlib
import os
import socket


def claim(address: str) -> socket.socket | None:
    """Hold the device until the socket is closed. None if it is already held.

    An abstract socket needs no writable folder, is seen by every user, and is freed when its process dies.
    That is what tells a band in use from one that a crash left connected.
    """
    bus = os.environb.get(b"DBUS_SYSTEM_BUS_ADDRESS", b"")
    holder = socket.socket(socket.AF_UNIX)
    try:
        holder.bind(f"\0edge-ppg/{hashlib.sha256(bus).hexdigest()[:16]}/{address}")
    except OSError:
        holder.close()
        return None
    return holder


def is_claimed(address: str) -> bool:
    if holder := claim(address):
        holder.close()
    return holder is None
