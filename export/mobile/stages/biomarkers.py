"""Running high-versus-low scores from the biomarker heads in a bundle."""

from collections.abc import Sequence

import numpy as np

from edge_ppg.estimators import biomarkers as source
from edge_ppg.estimators.segments import SEGMENT_S
from edge_ppg.reading import Reason
from export.mobile.stages.front_end import FrontEnd
from export.mobile.stages.reasons import REASONS, SHOWN, code, first_reason, is_without_signal
from export.mobile.stages.segments import follow_segment
from export.mobile.stages.upright_wave import UprightWave
from export.mobile.tracing import values as xp
from export.mobile.tracing.idioms import FAR, appended, masked_mean
from export.mobile.tracing.program import Program, run_network
from export.mobile.tracing.values import Value

_MOST_SEGMENTS = source._SCORE_WINDOW_S // SEGMENT_S


def score_biomarkers(
    program: Program,
    front_end: FrontEnd,
    wave: UprightWave,
    heads: Sequence[tuple[bytes, Value]],
    rate_reason: Value,
) -> tuple[Value, Value]:
    """A score per head, and the reason to withhold them. Each head comes with its encoder's embedding."""
    segment = follow_segment(program, front_end, wave, xp.stack([own.reshape(-1) for _, own in heads]))
    logits = xp.concatenate(
        [run_network(head, embedding=segment.embeddings[row])["logit"] for row, (head, _) in enumerate(heads)]
    )
    memory = program.memory(
        logits=np.zeros((len(heads), _MOST_SEGMENTS)),
        ages_s=np.full(_MOST_SEGMENTS, FAR),
        obstacle=float(REASONS.index(Reason.WARMING_UP)),
    )
    memory.ages_s += 1
    is_good = segment.has_ended & segment.flaw.equals(SHOWN)
    memory.update(
        is_good, logits=appended(memory.logits, logits), ages_s=appended(memory.ages_s, xp.typed([0]))
    )
    memory.update(segment.has_ended, obstacle=xp.where(is_good, code(Reason.POOR_SIGNAL), segment.flaw))

    absence, is_absent = program.memory(seconds=0.0), is_without_signal(rate_reason)
    absence.seconds = xp.where(is_absent, absence.seconds + 1, 0)
    memory.reset(absence.seconds >= SEGMENT_S)  # the band may come back on someone else
    means = masked_mean(memory.logits, memory.ages_s - memory.ages_s[-1] < source._SCORE_WINDOW_S)
    is_stale = memory.ages_s[-1] > source._LONGEST_WAIT_S
    return 0.5 + 0.5 * xp.tanh(means / 2), first_reason((is_absent, rate_reason), (is_stale, memory.obstacle))
