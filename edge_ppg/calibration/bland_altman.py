"""The Bland-Altman plot: band minus reference, against the mean of the two."""

from io import BytesIO

import numpy as np

from edge_ppg.calibration.fitting import Agreement

_ROWS = 15
_COLUMNS = 56
_MARKS = " .:*#"
_LINE_NAMES = ("lower limit", "bias", "upper limit")


def draw_in_text(agreement: Agreement) -> str:
    """Needs no extra and no screen. Denser marks hold more seconds."""
    means_pct, differences = agreement.means_pct, agreement.differences
    reach = 1.1 * max(1.0, np.abs(differences).max(), *np.abs(agreement.lines))
    span = [(-reach, reach), (np.floor(means_pct.min()), np.ceil(means_pct.max()))]
    counts, edges, _ = np.histogram2d(differences, means_pct, (_ROWS, _COLUMNS), span)
    shades = np.ceil((len(_MARKS) - 1) * np.log1p(counts) / np.log1p(counts.max())).astype(int)
    line_rows = np.digitize(agreement.lines, edges) - 1
    rows = []
    for row in reversed(range(_ROWS)):
        names = ", ".join(name for name, at in zip(_LINE_NAMES, line_rows, strict=True) if at == row)
        marks = "".join(_MARKS[shade] for shade in shades[row]).replace(" ", "-" if names else " ")
        rows.append(f"{edges[row : row + 2].mean():+z6.1f} |{marks} {names}".rstrip())
    low, high = (f"{end:.0f}%" for end in span[1])
    axis = f"{low}{'mean of band and reference':^{_COLUMNS - len(low) - len(high)}}{high}"
    return "\n".join(["Band minus reference, in points", *rows, f"{'':7}+{'-' * _COLUMNS}", f"{'':8}{axis}"])


def draw_image(agreement: Agreement, image_format: str) -> bytes:
    """Needs matplotlib."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.plot(agreement.means_pct, agreement.differences, ".", alpha=0.3, rasterized=True)
    for name, level in zip(_LINE_NAMES, agreement.lines, strict=True):
        axes.axhline(level, color="black", linestyle="-" if name == "bias" else "--", linewidth=1)
        axes.text(0.01, level, f"{name} {level:+z.1f}", va="bottom", transform=axes.get_yaxis_transform())
    axes.set_xlabel("Mean of band and reference, %")
    axes.set_ylabel("Band minus reference, points")
    axes.set_title(f"RMS error {agreement.rms_error:.1f} points, leaving out {agreement.left_out}")
    image = BytesIO()
    figure.savefig(image, format=image_format, dpi=150)
    return image.getvalue()
