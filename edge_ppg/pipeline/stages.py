"""The definition behind each stage's name. Only tracing and a run in numpy need these."""

import inspect
from collections.abc import Callable, Mapping

from edge_ppg.pipeline import (
    beat_history,
    beats,
    encoder_input,
    front_end,
    pulse,
    rate_belief,
    rate_features,
    sampling,
)
from edge_ppg.pipeline.arrays import Array, Memory
from edge_ppg.pipeline.design import Design
from edge_ppg.pipeline.outputs import biomarkers, breath_features, breathing, forecast, hrv, spo2
from edge_ppg.pipeline.oximetry import judgement

Stage = Callable[..., dict[str, Array]]

_DEFINITIONS: list[Stage] = [
    front_end.front_end,
    beats.find_beats,
    sampling.judge_sampling,
    rate_features.rate_evidence,
    rate_belief.rate_belief,
    pulse.judge_pulse,
    hrv.variability,
    spo2.frame_colours,
    spo2.mask_worst,
    spo2.mask_frame,
    spo2.describe_frame,
    spo2.slice_frame,
    judgement.heed_predictor,
    judgement.weigh_candidates,
    judgement.choose_ratio,
    spo2.oximetry,
    beat_history.follow_beats,
    breathing.time_breathing,
    breath_features.breath_features,
    breathing.believe_breathing,
    breathing.show_breathing,
    beat_history.fit_history,
    encoder_input.encoder_input,
    forecast.forecast,
    biomarkers.fill_segment,
    biomarkers.judge_segment,
    biomarkers.pool_embeddings,
    biomarkers.score_biomarker,
    biomarkers.guard_score,
]
STAGES = {stage.__name__: stage for stage in _DEFINITIONS}


def run_stage(
    stage: Stage, memory: Memory, design: Design, read: Callable[[str, Array], Array]
) -> dict[str, Array]:
    """Its parameters name the tensors that it reads. `read` gets each name, with its default if it has one.

    A default is the zeros of a tensor that a later step writes.
    """
    given: Mapping[str, object] = {"memory": memory, "design": design}
    parameters = inspect.signature(stage).parameters
    return stage(**{name: given.get(name) or read(name, each.default) for name, each in parameters.items()})
