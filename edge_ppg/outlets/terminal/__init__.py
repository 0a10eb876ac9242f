"""Readings for a person at a terminal."""

from edge_ppg.outlets.terminal.console import open_console
from edge_ppg.outlets.terminal.live import SourcePanel, live_view
from edge_ppg.outlets.terminal.summary import summary_view

__all__ = ["SourcePanel", "live_view", "open_console", "summary_view"]
