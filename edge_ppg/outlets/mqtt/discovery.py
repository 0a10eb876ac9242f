"""Describes a source to Home Assistant: one device, with a sensor for each value."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from edge_ppg.fields import quantities_in
from edge_ppg.outlets.mqtt.topics import Topics, topic_name
from edge_ppg.outlets.outlet import Latest
from edge_ppg.reading import Reason
from firmware_bridge.text import printable

EXPIRES_AFTER_S = 10
"""Home Assistant then drops a value by itself, even if the broker lost the last will."""

_DIAGNOSTIC = {"entity_category": "diagnostic"}
_HIDDEN = _DIAGNOSTIC | {"enabled_by_default": False}
_SETTINGS: dict[str, dict[str, Any]] = {
    "heart_rate_bpm": {"icon": "mdi:heart-pulse"},
    "rmssd_ms": {"icon": "mdi:sine-wave"},
    "sdnn_ms": {"icon": "mdi:sine-wave"},
    "breaths_per_min": {"icon": "mdi:lungs", "unit_of_measurement": "breaths/min"},
    "spo2_pct": {"icon": "mdi:water-percent"},
    "quality": _DIAGNOSTIC | {"icon": "mdi:signal"},
    "spo2_ratio": _HIDDEN,
    "perfusion_pct": _HIDDEN,
    "battery_pct": _DIAGNOSTIC | {"device_class": "battery"},
}


class Sensor(NamedTuple):
    field: str
    label: str
    unit: str
    decimals: int
    entry: str | None = None
    """Its name within the field, where that holds several values."""


def sensors_in(latest: Latest) -> Iterator[Sensor]:
    """Without those that the source cannot give, or that are switched off."""
    reading = latest.reading
    for quantity in quantities_in(reading):
        if reading.withheld.get(quantity.field) is not Reason.SWITCHED_OFF:
            yield Sensor(quantity.field, quantity.label, quantity.unit, quantity.decimals)
    for name in reading.biomarkers or ():
        yield Sensor("biomarkers", f"{name} score", "", 2, name)
    if latest.context.get("battery_pct") is not None:
        yield Sensor("battery_pct", "Battery", "%", 0)


def announcement(prefix: str, topics: Topics, title: str, sensor: Sensor) -> tuple[str, str]:
    """The topic and the payload. A JSON null is rendered as None, which Home Assistant shows as unknown."""
    name, value = sensor.field, f"value_json.{sensor.field}"
    if sensor.entry is not None:  # a Python literal is also one in a template, so the name stays text
        name, value = f"{name}_{topic_name(sensor.entry)}", f"({value} or {{}}).get({sensor.entry!a})"
    reason = f"value_json.withheld.get('{sensor.field}')"
    config = {
        "name": printable(sensor.label),
        "unique_id": f"{topics.device_id}_{name}",
        "device": {"identifiers": [topics.device_id], "name": printable(title), "model": "edge-ppg"},
        "state_topic": topics.state,
        "value_template": _template(value),
        "json_attributes_topic": topics.state,
        "json_attributes_template": _template(f"{{'withheld': {reason}}} | tojson"),
        "availability_topic": topics.availability,
        "expire_after": EXPIRES_AFTER_S,
        "state_class": "measurement",
        "suggested_display_precision": sensor.decimals,
    }
    if sensor.unit:
        config["unit_of_measurement"] = sensor.unit
    return f"{prefix}/sensor/{topics.device_id}/{name}/config", json.dumps(
        config | _SETTINGS.get(sensor.field, {})
    )


def _template(expression: str) -> str:
    return "{{ " + expression + " }}"
