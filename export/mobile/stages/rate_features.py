"""What the heart-rate network sees: for each candidate rate, the evidence for and against it."""

import numpy as np

from edge_ppg.channels import GREEN_CHANNELS
from edge_ppg.dsp import rate_features as source
from edge_ppg.dsp.front_end import RATE_WINDOW_S, WINDOW_LENGTH
from edge_ppg.dsp.motion_canceller import STILL_G
from export.mobile.stages.front_end import FrontEnd
from export.mobile.stages.motion_canceller import Motion, cancel_motion
from export.mobile.tracing import values as xp
from export.mobile.tracing.program import Program
from export.mobile.tracing.values import Value

_GREENS = len(GREEN_CHANNELS)  # the first rows, and the only ones that are ever mixed
_HALF = WINDOW_LENGTH // 2


def rate_features(program: Program, front_end: FrontEnd) -> tuple[Value, Motion]:
    """The features, of shape (candidates, FEATURE_COUNT), and the motion found on the way."""
    mixer, time_s = front_end.mixer, front_end.time_s
    pulse = mixer.weights @ front_end.optical_window
    size = xp.sqrt(pulse @ pulse / WINDOW_LENGTH)
    size = xp.where(size > 0, size, 1)
    motion = cancel_motion(program, front_end, pulse)
    pulse /= size
    cleaned_both = pulse - xp.clip(motion.artefacts / size, -1e3, 1e3)
    cleaned = cleaned_both[0]

    slice_power = (cleaned * cleaned).reshape(source._SLICES, -1).mean()
    filled_s = xp.minimum(time_s, RATE_WINDOW_S)
    rank = source._SLICES + xp.floor(filled_s * (-source._SLICES / (2 * RATE_WINDOW_S)))
    typical_power = xp.take(xp.sort(slice_power), rank) + 1e-9
    levelled = cleaned * typical_power / (slice_power @ source._SLICE_SMOOTHER + typical_power)

    own = front_end.optical_window[:_GREENS] * (mixer.weights[:_GREENS, None] * (mixer.count / size))
    departures = xp.where(mixer.is_used[:_GREENS, None] & (mixer.count > 1), own - pulse, 0)
    axes = front_end.acceleration_g[:, -WINDOW_LENGTH:]
    signals = xp.concatenate([pulse[None], cleaned_both, levelled[None], cleaned[None], axes, departures])
    magnitudes = _magnitudes(signals * source._tapers(len(signals)))
    spectra, explained = _scaled_spectra(program, magnitudes, mixer.count)

    memory = program.memory(movement=0.0, log_size=0.0)
    memory_s = xp.minimum(time_s, source._LEVEL_MEMORY_S)
    movement = _movement_scale(motion.movement_g)
    memory.movement += (movement - memory.movement) / memory_s
    log_size, reach = xp.log10(size) + 0.5 * xp.log10(typical_power), source._SIZE_CHANGE_DECADES
    size_change = xp.clip((log_size - memory.log_size) * (1 - 1 / memory_s), -reach, reach)
    memory.log_size = log_size - size_change
    levels = [
        movement,
        memory.movement,
        _movement_scale(motion.movement_now_g),
        explained,
        xp.clip(0.5 + xp.log10(slice_power[-5:].mean() / typical_power + source._TINY) / 6, 0, 1),
        0.5 + size_change / (2 * reach),
        filled_s / RATE_WINDOW_S,
    ]
    rate_scale = np.linspace(0, 1, len(source.CANDIDATES_BPM))
    bank = xp.concatenate([spectra.reshape(-1), xp.stack(levels), rate_scale])
    return xp.take(bank, source._POSITIONS), motion


def _magnitudes(signals: Value) -> Value:
    cosines, sines = source._HALF_FOURIER
    later, earlier = signals[:, _HALF:], xp.take(signals, np.arange(_HALF)[::-1], -1)
    real, imaginary = (later + earlier) @ cosines, (later - earlier) @ sines
    return xp.sqrt(real * real + imaginary * imaginary)


def _scaled_spectra(program: Program, magnitudes: Value, mixed_count: Value) -> tuple[Value, Value]:
    acceleration = magnitudes[source._FROM_PULSE : -_GREENS].sum(0, keepdims=True)
    disagreement = magnitudes[-_GREENS:].sum(0, keepdims=True) / mixed_count
    current = xp.concatenate([magnitudes[: source._FROM_PULSE], acceleration, disagreement])

    floors = np.full(len(current), source._TINY)
    floors[source._ACCELERATION] += STILL_G * WINDOW_LENGTH / 4
    peaks = current[:, source._FIRST_BIN :].max() + floors
    peaks = xp.take(peaks, [*range(source._DISAGREEMENT), source._PULSE])
    current = xp.sqrt(xp.minimum(current / peaks[:, None], 1))

    followed = xp.take(current, [source._LEVELLED, source._ACCELERATION])
    memory = program.memory(history=np.zeros(followed.shape))
    memory.history += (followed - memory.history) / xp.minimum(program.time_s, source._SPECTRUM_MEMORY_S)
    explained = xp.minimum(xp.sqrt(peaks[source._CLEANED] / peaks[source._PULSE]), 1)
    return xp.concatenate([current, memory.history]), explained


def _movement_scale(rms_g: Value) -> Value:
    return xp.where(rms_g < 1e-5, 0, xp.minimum(0.25 + 0.3 * xp.log10(xp.maximum(rms_g / STILL_G, 1)), 1))
