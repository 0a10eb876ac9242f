"""Makes ONNX files of a 1-D ResNet with the layers of PaPaGei-S, briefly trained on simulated pulses.

It needs PyTorch and onnxscript. The two small files beside it came from:

    python tests/export/onnx_import/resnet.py tests/export/onnx_import --width 8 --blocks 6

The defaults give PaPaGei's own size, 5 million parameters.
"""

from pathlib import Path

import click
import numpy as np
import onnx
import torch
from torch import nn
from torch.nn import functional

from edge_ppg.model_windows import Preprocessing
from edge_ppg.simulation import Scenario, simulate

RATE_HZ, LENGTH = 125, 1250


def padded(wave, kernel, stride):
    """The padding is computed from the shape, which puts shape arithmetic into the exported graph."""
    length = wave.shape[-1]
    missing = max(0, (length - 1) // stride * stride + kernel - length)
    return functional.pad(wave, (missing // 2, missing - missing // 2))


class SameConv(nn.Conv1d):
    def forward(self, wave):
        return super().forward(padded(wave, self.kernel_size[0], self.stride[0]))


def activation(width):
    return [nn.BatchNorm1d(width), nn.ReLU()]


class Block(nn.Module):
    def __init__(self, width, new_width, stride, is_first):
        super().__init__()
        self.stride, self.margin = stride, (new_width - width) // 2
        self.branch = nn.Sequential(
            *([] if is_first else activation(width)),
            SameConv(width, new_width, 3, stride),
            *activation(new_width),
            nn.Dropout(0.1),
            SameConv(new_width, new_width, 3),
        )

    def forward(self, wave):
        shortcut = wave
        if self.stride > 1:
            shortcut = functional.max_pool1d(padded(shortcut, self.stride, 1), self.stride)
        if self.margin:
            shortcut = functional.pad(shortcut.transpose(1, 2), (self.margin, self.margin)).transpose(1, 2)
        return self.branch(wave) + shortcut


class Experts(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.gate = nn.Linear(width, 3)
        self.experts = nn.ModuleList(
            nn.Sequential(nn.Linear(width, width // 2), nn.ReLU(), nn.Linear(width // 2, 1)) for _ in range(3)
        )

    def forward(self, pooled):
        answers = torch.stack([expert(pooled) for expert in self.experts], dim=1)
        return (self.gate(pooled).softmax(dim=1).unsqueeze(2) * answers).sum(dim=1)


class ResNet(nn.Module):
    """Every second block halves the length, and every fourth doubles the width."""

    def __init__(self, width, blocks):
        super().__init__()
        layers = [SameConv(1, width, 3), *activation(width)]
        for index in range(blocks):
            new_width = 2 * width if index and index % 4 == 0 else width
            layers.append(Block(width, new_width, 1 + index % 2, index == 0))
            width = new_width
        self.trunk = nn.Sequential(*layers, *activation(width))
        self.project, self.experts = nn.Linear(width, width), Experts(width)

    def forward(self, ppg):
        pooled = self.trunk(ppg).mean(-1)
        return self.project(pooled), self.experts(pooled)


def train(network, steps):
    """To tell the heart rate, so that the weights and the norms' statistics are those of a real model."""
    rng = np.random.default_rng(0)
    rates_bpm, preprocessing = rng.uniform(45, 140, 400), Preprocessing(RATE_HZ, LENGTH)
    windows = []
    for rate_bpm in rates_bpm:
        scenario = Scenario(10, RATE_HZ, ("green",), rate_bpm, noise_to_pulse=rng.uniform(0, 0.5))
        windows.append(preprocessing.windows(simulate(scenario, rng).samples[:, 0], RATE_HZ))
    inputs = torch.tensor(np.array(windows))
    targets = torch.tensor((rates_bpm[:, None] - 90) / 30, dtype=torch.float32)
    optimizer = torch.optim.Adam(network.parameters(), 1e-3)
    for _ in range(steps):
        batch = rng.choice(len(inputs), 16)
        optimizer.zero_grad()
        functional.mse_loss(network(inputs[batch])[1], targets[batch]).backward()
        optimizer.step()


@click.command(help=__doc__)
@click.argument("folder", type=Path)
@click.option("--width", default=32)
@click.option("--blocks", default=18)
@click.option("--steps", default=200)
def main(folder, width, blocks, steps):
    torch.manual_seed(0)
    network = ResNet(width, blocks)
    train(network, steps)
    network.eval()
    example, outputs = (torch.zeros(2, 1, LENGTH),), ["embedding", "rate"]

    path = folder / "resnet-dynamo.onnx"
    torch.onnx.export(
        network, example, path, output_names=outputs, dynamic_shapes=[{0: "batch"}], external_data=False
    )
    model = onnx.load(path)
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with the paths of this machine
    onnx.save(model, path)

    # The older exporter, with the names that it makes up for the outputs.
    path = folder / "resnet-torchscript.onnx"
    axes = {"input.1": {0: "batch"}}
    torch.onnx.export(network, example, path, input_names=list(axes), dynamic_axes=axes, dynamo=False)


if __name__ == "__main__":
    main()
