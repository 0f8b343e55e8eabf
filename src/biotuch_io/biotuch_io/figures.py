"""Saving Matplotlib's figures."""

from pathlib import Path

from biotuch_core.errors import BioTuchError
from matplotlib.figure import Figure

from biotuch_io.atomic import atomic_path


def save_figure(path: Path, figure: Figure) -> None:
    """In the format that the name's ending tells."""
    if path.suffix.lower()[1:] not in figure.canvas.get_supported_filetypes():
        raise BioTuchError(f"the picture '{path}' must end in .png, .svg or .pdf")
    with atomic_path(path) as partial:
        figure.savefig(partial)
