"""The tasks of `transfer` again, with every weight free to move."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.encoder import probes, tasks
from benchmarks.encoder.subject import Subject
from benchmarks.encoder.transfer import row, untrained


def tuning(data: Path, subject: Subject) -> Iterator[dict[str, str]]:
    """Mean absolute error in the label's unit, or AUROC, on people that were not tuned on."""
    for task in tasks.scored(data, subject):
        length = max(len(example.seconds) for example in task.examples)
        networks = {"untrained, tuned": untrained(length), "fine-tuned": subject.in_float(length)}
        yield row(task, {name: probes.fine_tuning(task, network) for name, network in networks.items()})
