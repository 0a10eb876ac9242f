import logging
import sys

from edge_ppg.outlets.web.access import Address, short_host_name
from edge_ppg.outlets.web.links import hand_out_link

EVERYWHERE = Address("0.0.0.0", 8765)


def test_a_terminal_is_shown_the_link_and_the_next_run_keeps_its_token(monkeypatch, capsys, state_folder):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    token = hand_out_link(EVERYWHERE)
    assert f"Live page: http://{short_host_name()}.local:8765/#{token}\n" in capsys.readouterr().err
    (path,) = state_folder.iterdir()
    path.chmod(0o644)
    assert (hand_out_link(EVERYWHERE), path.stat().st_mode & 0o777) == (token, 0o600)


def test_a_log_is_told_only_of_a_private_file_whose_token_lasts_until_it_is_deleted(
    capsys, caplog, state_folder
):
    caplog.set_level(logging.INFO)
    token = hand_out_link(EVERYWHERE)
    (path,) = state_folder.iterdir()
    links = path.read_text()
    assert str(path) in caplog.text
    assert token not in caplog.text + "".join(capsys.readouterr())
    assert all(link.endswith(f":8765/#{token}") for link in links.splitlines())
    assert path.stat().st_mode & 0o777 == 0o600

    assert (hand_out_link(EVERYWHERE), path.read_text()) == (token, links)
    path.unlink()
    assert hand_out_link(EVERYWHERE) != token


def test_a_damaged_file_gives_a_new_token_not_a_weak_one(state_folder):
    state_folder.mkdir()
    (state_folder / ".web-link-8765").write_bytes(b"http://pi\xff:8765/#abc")
    assert len(hand_out_link(EVERYWHERE)) == 32
