import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import firmware_bridge.protocols
from firmware_bridge.errors import ProfileError
from firmware_bridge.protocols.base import BadPacketError
from firmware_bridge.protocols.profile import load_profile, parse_profile

RING = Path(firmware_bridge.protocols.__file__).with_name("tau-ring.toml").read_text()


def test_the_smallest_profile_in_the_manual_decodes():
    manual = Path(__file__).parents[3] / "docs" / "bands.md"
    band = parse_profile(re.search("```toml\n(.*?)```", manual.read_text(), re.DOTALL)[1])
    [frame] = band.new_decoder()("", bytes.fromhex("a5 07 010000 020000 030000 040000"), 0)
    assert frame.counter == 7
    assert band.channels == ("red", "ir")
    assert band.unpack(frame.records).tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("table", ["channels", "extras"])
def test_ambient_light_is_a_channel_wherever_it_is_listed(table):
    band = parse_profile(RING.replace(f"[{table}]", f'[{table}]\nambient = {{ at = 28, type = "u16" }}\n'))
    assert "ambient" in band.channels
    assert "ambient" not in band.extras


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("rate_hz = 25", "rate_hz = ", "not valid TOML.*line 5"),
        ("rate_hz = 25", "", "rate_hz is missing"),
        ("rate_hz = 25", "rate = 25", "rate is not a known key; did you mean rate_hz"),
        ("rate_hz = 25", 'rate_hz = "25"', "rate_hz must be a number"),
        ("rate_hz = 25", "rate_hz = nan", "rate_hz must be from"),
        ("rate_hz = 25", "rate_hz = 25\nversion = 2\nnovelty = 1", "a later edge-ppg"),
        ("record_size = 30", "record_size = true", "record_size must be a whole number"),
        ('"little"', '"LE"', "byte_order must be one of big, little"),
        ("bae80001-", "bae8-", "uuids.service must be a UUID"),
        ("write = ", "# write = ", "uuids.write is missing"),
        ("{ir}", "{infrared}", r"commands.start holds '\{infrared\}'"),
        ('3C 04"]\n', '3C 4"]\n', "commands.stop holds '4'"),
        ('stop = ["00 02 3C 04"]', 'stop = "00"', "commands.stop must be a list"),
        ('stop = ["00 02 3C 04"]', "stop = [1, 2]", "commands.stop must list text"),
        ('stop = ["00 02 3C 04"]', 'stop = ["wait 60"]', "may wait 10 s"),
        ("green = 20", "green = 51", "leds.green must be from 0 to 50"),
        ('at = 8, type = "u32"', 'at = 28, type = "u32"', "channels.ir needs 32 bytes"),
        ('at = 8, type = "u32"', 'at = 7, type = "u32"', "channels.ir starts inside channels.red"),
        ('at = 8, type = "u32"', 'at = 8, type = "uint32"', "channels.ir.type must be one of u8"),
        ('at = 8, type = "u32"', 'at = 8, type = "u32", scale = 0', "scale must not be 0"),
        ("motion_1", '"=cmd()"', "must be named with"),
        ("motion_1", "green", "also in extras"),
        ("records_at = 14", "records_at = 5", r"packets\[1\].count needs 6 bytes"),
        ("records_at = 14", "records_at = 14\nrecords = 5", "keep one"),
        ('counter = { at = 4, type = "u8" }', "", "with light must agree"),
        ('counter = { at = 4, type = "u8" }', 'counter = { at = 4, type = "i8" }', "unsigned"),
        ("name =", '"\\u001b[2J\\n" =', r"\\x1b\[2J\\n is not a known key"),
    ],
)
def test_a_mistake_gets_one_line_that_names_the_file_and_key(tmp_path, old, new, message):
    path = tmp_path / "mine.toml"
    assert old in RING
    path.write_text(RING.replace(old, new, 1))
    with pytest.raises(ProfileError, match=f"mine.toml: .*{message}") as raised:
        load_profile(path)
    assert str(raised.value).isprintable()


def test_files_as_editors_save_them(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_bytes(RING.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_profile(path).channels == ("green", "red", "ir")
    path.write_bytes(RING.encode("utf-16"))
    with pytest.raises(ProfileError, match="UTF-8"):
        load_profile(path)
    with pytest.raises(ProfileError, match="No such file"):
        load_profile(tmp_path / "absent.toml")


@settings(max_examples=300)
@given(
    st.sampled_from(list(re.finditer(r'(?<== )("[^"]*"|\d+|\[.*\]|\{.*\})', RING))),
    st.sampled_from(
        [
            "-1",
            "0",
            "1",
            "9" * 30,
            "1.5",
            "inf",
            "true",
            '""',
            '"x"',
            '"u64"',
            '"f32"',
            "[]",
            "[1]",
            '[""]',
            "{}",
            "[{}]",
            "1979-05-27",
        ]
    ),
    st.binary(min_size=40, max_size=40),
)
def test_any_value_anywhere_is_refused_or_gives_a_working_decoder(place, value, payload):
    with suppress(ProfileError, BadPacketError):
        band = parse_profile(RING[: place.start()] + value + RING[place.end() :])
        for frame in band.new_decoder()("", b"\0\0\x3c\x01\0\x01" + payload[2:], 0):
            assert band.unpack(frame.records).shape == (frame.sample_count, len(band.channels + band.extras))
