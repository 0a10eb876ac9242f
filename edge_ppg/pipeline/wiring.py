"""The order in which a second passes through the stages and the int8 networks.

Each step reads tensors by name and writes others. A tensor is zeros until it is written and keeps its value
until it is written again, so a skipped step leaves its last results, and a step can read what a later one
gave the second before. An output `next_NAME` is the step's own state, and comes back as its input `NAME`.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

STATE, STATE_PREFIX = "state", "next_"
BEATS, HEART_RATE, ENCODER, BREATHING = "beats", "heart_rate", "encoder", "breathing"
PREDICTOR, RECONSTRUCTOR, RATIO_JUDGE = "spo2_predictor", "spo2_reconstructor", "spo2_judge"
WAVEFORM, WORST_MASK = "waveform", "worst"
"""The paper's SpO2 predictor and its mask, which a bundle may have in place of the default ones."""


class Step(NamedTuple):
    model: str
    """A stage, or one of the bundle's networks."""
    part: str
    """What it serves, so that a host can leave it out."""
    when: str | None = None
    """It runs only while this tensor is not zero."""
    resets: str | None = None
    """Its state goes back to zeros while this tensor is not zero."""
    wires: Mapping[str, str] = {}
    """The tensor at each end of the model, where it has another name than that end."""


class Head(NamedTuple):
    """One biomarker in a bundle."""

    name: str
    model: str
    encoder: str
    """A fine-tuned head brings its own, so that the forecast keeps the shared one."""
    guard: str | None = None
    """The network that tells how far a segment is from the head's cohort."""


NEEDS = {
    "front_end": (),
    "pulse": ("front_end",),
    "hrv": ("pulse",),
    "colours": ("pulse",),
    "spo2": ("colours",),
    "shapes": ("pulse",),
    "breath_features": ("shapes",),
    "breathing": ("breath_features",),
    "patches": ("shapes",),
    "embedding": ("patches",),
    "forecast": ("embedding",),
    "segments": ("embedding",),
    "biomarkers": ("segments",),
}
"""For each part, those that it reads."""

HEAVY_STAGES = (
    "front_end",
    "judge_sampling",
    "rate_evidence",
    "mask_frame",
    "describe_frame",
    "weigh_candidates",
    "breath_features",
    "fit_history",
)
"""These are quicker in XNNPACK. The rest are many small ops, for which its overhead is more than it saves."""

_SPECTRUM, _BREATH = "needs_spectrum", "breath_is_due"
_STEPS = (
    Step("front_end", "front_end"),
    Step(BEATS, "pulse", resets="is_away"),
    Step("find_beats", "pulse", resets="is_away"),
    Step("judge_sampling", "pulse", "sampling_is_due"),
    Step("rate_evidence", "pulse", _SPECTRUM),
    Step(HEART_RATE, "pulse", _SPECTRUM, wires={"evidence": "rate_evidence"}),
    Step("rate_belief", "pulse", _SPECTRUM),
    Step("judge_pulse", "pulse"),
    Step("variability", "hrv", resets="is_off"),
    Step("frame_colours", "colours"),
    Step("mask_frame", "spo2", "spo2_rebuilds"),
    Step(RECONSTRUCTOR, "spo2", "spo2_rebuilds", wires={"tokens": "masked_tokens", "patches": "rebuilt"}),
    Step("describe_frame", "spo2", "spo2_asks"),
    Step(PREDICTOR, "spo2", "spo2_asks"),
    Step("heed_predictor", "spo2", "spo2_asks", "spo2_restarts"),
    Step("weigh_candidates", "spo2", "spo2_judges", "spo2_restarts"),
    Step(RATIO_JUDGE, "spo2", "spo2_judges"),
    Step("choose_ratio", "spo2", "spo2_judges"),
    Step("oximetry", "spo2", resets="spo2_restarts"),
    Step("follow_beats", "shapes", resets="restarts"),
    Step("time_breathing", "breath_features", resets="restarts"),
    Step("breath_features", "breath_features", _BREATH, "restarts"),
    Step(
        BREATHING, "breathing", _BREATH, wires={"evidence": "breath_evidence", "rate_logits": "breath_logits"}
    ),
    Step("believe_breathing", "breathing", _BREATH, "breath_is_idle"),
    Step("show_breathing", "breathing"),
    Step("fit_history", "patches", "refits"),
    Step("encoder_input", "patches", resets="restarts"),
    Step(ENCODER, "embedding", resets="restarts", wires={"patches": "short_patch", "forecast": "residuals"}),
    Step("forecast", "forecast"),
    Step("fill_segment", "segments", resets="restarts"),
    Step("judge_segment", "segments", "segment_ends"),
    Step("pool_embeddings", "segments", resets="restarts"),
)


def all_steps(heads: Iterable[Head] = (), spo2_method: Collection[str] = ()) -> list[Step]:
    """A head's score is in the tensor that has its model's name."""
    steps = []
    for step in _STEPS:
        if step.model == "mask_frame" and WORST_MASK in spo2_method:
            steps.append(Step("mask_worst", "spo2", wires={"remasked": "framed"}))
        is_replaced = step.model == "describe_frame" and WAVEFORM in spo2_method
        steps.append(step._replace(model="slice_frame") if is_replaced else step)
    for _, model, encoder, guard in heads:
        pooled, logit = "pooled" if encoder == ENCODER else f"{model}_pooled", f"{model}_logit"
        if encoder != ENCODER:
            own = {
                "patches": "short_patch",
                "forecast": f"{encoder}_residuals",
                "embedding": f"{encoder}_embedding",
            }
            steps.append(Step(encoder, "biomarkers", resets="restarts", wires=own))
            pooling = {"embedding": own["embedding"], "pooled": pooled}
            steps.append(Step("pool_embeddings", "biomarkers", resets="restarts", wires=pooling))
        steps.append(Step(model, "biomarkers", "segment_ends", wires={"embedding": pooled, "logit": logit}))
        steps.append(
            Step("score_biomarker", "biomarkers", resets="is_off", wires={"logit": logit, "score": model})
        )
        if guard:
            steps.append(
                Step(guard, "biomarkers", "segment_ends", wires={"embedding": pooled, "distance": guard})
            )
            guarded = {"distance": guard, "score": model, "guarded": model}
            steps.append(Step("guard_score", "biomarkers", resets="is_off", wires=guarded))
    return steps


def with_needs(parts: Iterable[str]) -> set[str]:
    """The parts, and all that they read."""
    return {needed for part in parts for needed in (part, *with_needs(NEEDS[part]))}
