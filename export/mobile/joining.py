"""Joins a bundle's steps into a few graphs, so that an app's host makes few calls and resets no state."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from edge_ppg.pipeline.wiring import STATE_PREFIX, Step
from edge_ppg.runtime.bundle import Bundle
from export.tracing.nodes import Value
from export.tracing.program import Program, with_float_ends
from export.tracing.traced import Traced, as_value


@dataclass
class Graph:
    """Ops between tensors that have their names in the whole pipeline."""

    when: str | None
    """It runs only while this tensor is not zero."""
    reads: dict[str, Value] = field(default_factory=dict)
    writes: dict[str, Value] = field(default_factory=dict)

    def depends_on(self, earlier: "Graph") -> bool:
        """Whether the two must keep their order."""
        return bool(
            earlier.writes.keys() & {self.when, *self.reads, *self.writes}
            or self.writes.keys() & {earlier.when, *earlier.reads}
        )

    def extend(self, later: "Graph", shapes: dict[str, tuple[int, ...]]) -> None:
        """Take over the ops of `later`, which then read this graph's values."""
        nodes, sources = Program(outputs=later.writes).nodes(), {}
        for name, value in later.reads.items():
            source = self.writes.get(name) or self.reads.setdefault(name, Value(shapes[name]))
            sources[value] = as_value(Traced(source).reshape(value.shape))
        for node in nodes:  # an empty part of a concatenation, which some runtimes refuse, is left out
            node.inputs = [
                each and sources.get(each, each) for each in node.inputs if not each or all(each.shape)
            ]
        self.writes |= later.writes

    def program(self, wanted: Collection[str | None]) -> Program:
        """It gives only what is wanted. A tensor that it both reads and writes goes out as `next_NAME`."""
        program = Program(self.reads)
        for name in sorted(self.writes.keys() & set(wanted)):
            program.output(STATE_PREFIX * (name in self.reads) + name, Traced(self.writes[name]))
        used = {value for node in program.nodes() for value in node.inputs}
        return Program({name: value for name, value in self.reads.items() if value in used}, program.outputs)


def join(grid: Program, bundle: Bundle, steps: Sequence[Step]) -> list[Graph]:
    """Each step goes into the last graph that has its flag, unless it must follow one that comes later."""
    pieces = list(_pieces(Step("grid", "grid"), grid))
    for step in steps:
        pieces += _pieces(step, with_float_ends({**bundle.flatbuffers, **bundle.stages}[step.model]))
    shapes = {name: value.shape for piece in pieces for name, value in piece.reads.items()}
    shapes |= {name: value.shape for piece in pieces for name, value in piece.writes.items()}
    graphs: list[Graph] = []
    for piece in pieces:
        home = next((g for g in reversed(graphs) if g.when == piece.when or piece.depends_on(g)), None)
        if home is None or home.when != piece.when or piece.when in home.writes:
            graphs.append(home := Graph(piece.when))
        home.extend(piece, shapes)
    return graphs


def _pieces(step: Step, program: Program) -> Iterator[Graph]:
    """The step, and before it the emptying of its state, which happens even in a second that skips it."""
    owner = "_".join([step.model, *sorted(step.wires.values())[:1]])  # a stage may serve several steps
    states = {end: f"{owner}_{end}" for end in program.inputs if STATE_PREFIX + end in program.outputs}
    names = {**step.wires, **states, **{STATE_PREFIX + end: name for end, name in states.items()}}
    for end, name in states.items() if step.resets else ():
        flag, state = Value((1,)), Value(program.inputs[end].shape)
        emptied = np.where(Traced(flag) > 0, 0, Traced(state))  # type: ignore[call-overload]
        yield Graph(None, {str(step.resets): flag, name: state}, {name: as_value(emptied)})
    reads, writes = (
        {names.get(e, e): v for e, v in ends.items()} for ends in (program.inputs, program.outputs)
    )
    yield Graph(step.when, reads, writes)
