"""Runs the links on threads of their own, so that nothing done with the packets can delay them."""

import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Self

from firmware_bridge.events import Event, Kind, Target
from firmware_bridge.radio.options import RadioOptions
from firmware_bridge.wires.link import WireLink
from firmware_bridge.wires.wire import WireOptions

_CLOCK_JUMP_US = 500_000
_MAX_BACKLOG = 20_000  # events: half an hour of one band


class Session:
    """A context manager that connects to the targets. Iterating over it blocks until the next event.

    `tap` sees every event first, one at a time on the links' threads, and must not block. A reader that falls
    half an hour behind loses packets, which show as gaps; the tap loses none.

    `due_s` tells the time before which the reader can make no use of a packet. Earlier packets are kept back
    until one comes after it, because waking the reader costs more than reading them does.
    """

    def __init__(
        self,
        targets: Sequence[Target],
        options: RadioOptions,
        tap: Callable[[Event], None] | None = None,
        due_s: Callable[[], float] = lambda: 0.0,
        wire: WireOptions | None = None,
    ) -> None:
        self._tap = tap
        self._due_s = due_s
        self._kept_back: list[Event] = []
        self._events: queue.SimpleQueue[Event | BaseException | None] = queue.SimpleQueue()
        self._stopping = threading.Event()
        self._radio_stopping: Future[None] = Future()  # an event loop can wait for this
        self._emitting = threading.Lock()
        emits = [(target, partial(self._emit, device)) for device, target in enumerate(targets)]
        links: list[Callable[[], None]] = [
            WireLink(target, options, wire, emit, self._stopping).run
            for target, emit in emits
            if wire and target.is_wired
        ]
        if on_radio := [(target, emit) for target, emit in emits if not target.is_wired]:
            from firmware_bridge.radio.links import run_links  # a wired run does without bleak

            links.append(partial(run_links, on_radio, options, self._radio_stopping, self._events.put))
        self._threads = [
            threading.Thread(target=self._run, args=[link], name="link", daemon=True) for link in links
        ]
        self._start_us = time.monotonic_ns() // 1000
        self._clock_offset_us: int | None = None

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Stop the devices and disconnect. This also ends an iteration that another thread is waiting in."""
        self._stopping.set()
        self._radio_stopping.set_result(None)
        for thread in self._threads:
            thread.join()
        self._events.put(None)

    def __iter__(self) -> Iterator[Event]:
        while isinstance(event := self._events.get(), Event):
            yield event
        if event:
            raise event

    def _run(self, link: Callable[[], None]) -> None:
        try:
            link()
        except Exception as error:
            self._events.put(error)

    def _emit(self, device: int, kind: Kind, characteristic: str, data: bytes) -> None:
        with self._emitting:
            time_us = time.monotonic_ns() // 1000 - self._start_us
            if self._clock_has_jumped(time_us):
                # Measured again, as the thread may have been paused between the two clocks.
                time_us = time.monotonic_ns() // 1000 - self._start_us
                self._clock_offset_us = time.time_ns() // 1000 - time_us
                self._publish(Event(time_us, device, Kind.CLOCK, "", str(self._clock_offset_us).encode()))
            self._publish(Event(time_us, device, kind, characteristic, data))

    def _clock_has_jumped(self, time_us: int) -> bool:
        offset_us = time.time_ns() // 1000 - time_us
        return self._clock_offset_us is None or abs(offset_us - self._clock_offset_us) > _CLOCK_JUMP_US

    def _publish(self, event: Event) -> None:
        if self._tap:
            self._tap(event)
        if not event.kind.is_frequent or self._events.qsize() < _MAX_BACKLOG:
            self._kept_back.append(event)
        if event.kind is not Kind.PACKET or event.time_us >= 1e6 * self._due_s():
            for ready in self._kept_back:
                self._events.put(ready)
            self._kept_back.clear()
