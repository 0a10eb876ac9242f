"""`edge-ppg train`."""

import click

from edge_ppg.cli.train_biomarker import biomarker
from edge_ppg.cli.train_encoder import breathing, encoder
from edge_ppg.cli.train_pulse import beats, heart_rate, judge
from edge_ppg.cli.train_spo2 import spo2


@click.group(commands=[heart_rate, beats, judge, encoder, breathing, spo2, biomarker])
def train() -> None:
    """Train a model's float weights. Needs the `train` extra."""
