import socket

import pytest

from edge_ppg.errors import InputError
from edge_ppg.outlets.web.access import Address, parse_address
from edge_ppg.outlets.web.live_page import live_page
from tests.outlets.web.viewers import status_of


@pytest.mark.parametrize(
    ("text", "expected", "is_open"),
    [
        ("", "127.0.0.1:8765", False),
        ("9000", "127.0.0.1:9000", False),
        (":9000", "127.0.0.1:9000", False),
        ("LocalHost", "localhost:8765", False),
        ("[::1]:80", "[::1]:80", False),
        ("0.0.0.0", "0.0.0.0:8765", True),
        ("0:9000", "0:9000", True),
        ("[::]", "[::]:8765", True),
        ("pi.local:9000", "pi.local:9000", True),
    ],
)
def test_only_this_machine_is_served_unless_another_host_is_named(text, expected, is_open):
    address = parse_address(text)
    assert (str(address), not address.is_this_machine_only) == (expected, is_open)


@pytest.mark.parametrize("text", ["70000", "pi:http", "http://pi:80", "::", "a b", "²", "a..b", "a" * 70])
def test_a_wrong_address_is_refused_with_examples(text):
    with pytest.raises(InputError, match="is not HOST:PORT, such as"):
        parse_address(text)


@pytest.mark.parametrize("path", ["/", "/feed"])
def test_host_and_origin_must_be_the_pages_own(outlet, path):
    own = str(outlet.address)
    for headers in [{}, {"Origin": f"http://{own}"}, {"Host": "LOCALHOST:2222"}, {"Host": "[::1]:2222"}]:
        assert status_of(outlet.address, path, **headers) == 200, headers
    for headers in [
        {"Host": "rebound.example"},
        {"Host": "localhost.rebound.example"},
        {"Host": f"{socket.gethostname()}.local"},
        {"Host": ""},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ]:
        assert status_of(outlet.address, path, **headers) == 403, headers


def test_another_site_may_link_to_the_page_but_not_hold_its_feed(outlet):
    assert status_of(outlet.address, "/", Sec_Fetch_Site="cross-site") == 200
    assert status_of(outlet.address, Sec_Fetch_Site="cross-site") == 403
    assert status_of(outlet.address, Sec_Fetch_Site="same-site") == 403


def test_the_demo_needs_the_token_on_any_other_address():
    with live_page(Address("127.0.0.2", 0), is_demo=True) as page:
        assert status_of(page.address) == 403


def test_even_on_this_machine_the_feed_needs_the_token(guarded):
    page, link = guarded
    token = link.partition("#")[2]
    for host in [str(page.address), f"{socket.gethostname().partition('.')[0]}.local"]:
        assert status_of(page.address, Host=host, Authorization=f"Bearer {token}") == 200
    assert status_of(page.address, Host="rebound.example", Authorization=f"Bearer {token}") == 403
    assert status_of(page.address) == status_of(page.address, Host="localhost") == 403
    assert status_of(page.address, f"/feed?token={token}") == 403
    for wrong in ["Bearer", "Bearer None", f"Bearer {token[:-1]}", "Bearer é"]:
        assert status_of(page.address, Authorization=wrong) == 403
