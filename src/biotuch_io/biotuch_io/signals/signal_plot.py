"""A picture of a signal and its contacts, after Figure 3 of the paper."""

from pathlib import Path

import numpy as np
from biotuch_core.records import NS_PER_S, Contact
from biotuch_core.signals import GAP_NS, ContactTrack, Signal
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from biotuch_io.figures import save_figure

_POINTS = 4000
_INK = "#23395b"
RED = "#d62839"
_GREY = "#d9dce1"


def draw_signal(axes: Axes, signal: Signal, track: ContactTrack) -> None:
    """Contacts are thick and red, from a circle to a cross. Unknown stretches are shaded."""
    coarsest_ns = max(block.period_ns for block in signal.blocks)
    count = int(np.clip((signal.end_ns - signal.start_ns) / min(GAP_NS, 2 * coarsest_ns), 1, _POINTS))
    stamps_ns, least, greatest = signal.envelope(signal.start_ns, signal.end_ns, count)
    time_s, middle, contacts = stamps_ns / NS_PER_S, (least + greatest) / 2, track.at(stamps_ns)
    axes.fill_between(time_s, least, greatest, color=_INK, alpha=0.25, linewidth=0)
    axes.plot(time_s, middle, color=_INK, linewidth=0.8)
    axes.plot(time_s, np.where(contacts == Contact.CONTACT, middle, np.nan), color=RED, linewidth=2.5, label="contact")
    spans = np.searchsorted(stamps_ns, np.reshape(track.spans(), (-1, 2)))
    for at, marker, label in ((spans[:, 0] - 1, "o", "start"), (spans[:, 1], "x", "end")):
        at = at.clip(0, count - 1)
        axes.plot(time_s[at], middle[at], marker, color="black", fillstyle="none", label=label)
    unknown_ns = [(doubt.start_ns, doubt.end_ns) for doubt in track.doubts] or track.spans(Contact.UNKNOWN)
    if unknown := [(start / NS_PER_S, (end - start) / NS_PER_S) for start, end in unknown_ns]:
        axes.broken_barh(unknown, (0, 1), transform=axes.get_xaxis_transform(), color=_GREY, label="unknown", zorder=0)
    if len(known := middle[(contacts != Contact.UNKNOWN) & np.isfinite(middle)]):
        low, high = np.percentile(known, [0.5, 99.5])
        margin = 0.15 * (high - low) + 0.01 * abs(high) + 1e-12
        axes.set_ylim(low - margin, high + margin)
    axes.set(xlabel="Time (s)", ylabel="Magnitude (Ω)")
    axes.margins(x=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, frameon=False)


def save_signal_plot(path: Path, signal: Signal, track: ContactTrack) -> None:
    figure = Figure(figsize=(14, 4), dpi=120, layout="constrained")
    draw_signal(figure.add_subplot(), signal, track)
    save_figure(path, figure)
