"""Templates are rendered as Home Assistant renders them: by Jinja's sandbox, with the line as value_json."""

import json
import re

from hypothesis import example, given
from hypothesis import strategies as st
from jinja2 import StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

from edge_ppg.outlets.mqtt.discovery import announcement, sensors_in
from edge_ppg.outlets.mqtt.topics import Topics, topic_name
from edge_ppg.reading import Reason
from tests.outlets.seconds import second

JINJA = ImmutableSandboxedEnvironment(undefined=StrictUndefined)


def configs(latest, name="demo"):
    announced = (announcement("homeassistant", Topics("edge-ppg", name), name, s) for s in sensors_in(latest))
    return {topic: json.loads(payload) for topic, payload in announced}


def shown(config, latest):
    line = json.loads(json.dumps(latest.reading.to_dict() | latest.context))
    state, attributes = (
        JINJA.from_string(config[key]).render(value_json=line)
        for key in ("value_template", "json_attributes_template")
    )
    return state, json.loads(attributes)["withheld"]


def test_every_sensor_reads_a_number_and_a_withheld_one_reads_none_with_its_reason():
    latest = second(context={"battery_pct": 87}, heart_rate_bpm=61.5)
    sensors = configs(latest)
    assert len({config["unique_id"] for config in sensors.values()}) == 9
    assert all(float(shown(config, latest)[0]) > 0 for config in sensors.values())

    heart_rate = sensors["homeassistant/sensor/edge-ppg_demo/heart_rate_bpm/config"]
    withheld = second(heart_rate_bpm=None, withheld={"heart_rate_bpm": Reason.MOTION})
    assert shown(heart_rate, latest) == ("61.5", None)
    assert shown(heart_rate, withheld) == ("None", "motion")


@given(st.text(min_size=1))
@example("') }}{{ 7 * 7 }}{# \\ \" \n 🫀")
@example("a/+/#")
@example("items")
def test_any_name_stays_text_in_topics_and_templates(name):
    latest = second(biomarkers={name: 0.75})
    topic, config = list(configs(latest, name).items())[-1]
    assert re.fullmatch("homeassistant/sensor/[A-Za-z0-9_-]+/[A-Za-z0-9_-]+/config", topic)
    assert re.fullmatch("edge-ppg/[A-Za-z0-9_-]+/state", config["state_topic"])
    assert shown(config, latest) == ("0.75", None)
    assert shown(config, second(biomarkers=None, withheld={"biomarkers": Reason.GAP})) == ("None", "gap")


def test_names_that_differ_keep_topics_that_differ():
    names = ["血压", "血糖", "a b", "a/b", "a-b", "x" * 100, "x" * 101, "\udcff"]
    assert len(set(map(topic_name, names))) == len(names)
