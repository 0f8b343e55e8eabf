"""The forms of export. A new one is a module beside this, and a line in `FORMS` and in `EXPORT_NAMES`."""

import importlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from biotuch_core.errors import BioTuchError
from biotuch_core.settings import unknown_name

from biotuch_io.settings import DATA_CARD, EXPORT_NAMES

if TYPE_CHECKING:  # The command's help lists the forms, and must be instant.
    from biotuch_body.model import BodyModel
    from biotuch_core.records import Frame

    from biotuch_io.results.result import Result


@dataclass(frozen=True)
class Form:
    module: str
    """It has a function `export(path, result, model)`, which also takes `frames` if the form has images."""
    suffixes: tuple[str, ...]
    """The endings that its name may have; none for a folder."""
    meaning: str
    has_images: bool = False

    def write(self, path: Path, result: "Result", model: "BodyModel", frames: Iterable["Frame"]) -> None:
        export = importlib.import_module(f"{__package__}.{self.module}").export
        if self.has_images:
            export(path, result, model, frames)
        else:
            export(path, result, model)


TRAINING_SET = "bedlam"
"""The one form that joins several results. Its module has `export_all` in place of `export`."""
FORMS = {
    "amass": Form(
        "amass_export",
        (".npz",),
        "an .npz with z up and evenly spaced frames, for Blender's SMPL-X add-on and training code",
    ),
    "authors": Form(
        "authors_export",
        (),
        "a folder laid out as the paper's code writes it: results/, meshes/, images/ and output.mp4",
        has_images=True,
    ),
    TRAINING_SET: Form(
        "bedlam_export",
        (),
        "a training set for BEDLAM's loader: images/, train.npz and val.npz by participant, and a data card",
        has_images=True,
    ),
    "gltf": Form("gltf_export", (".glb", ".gltf"), "a skinned, animated .glb or .gltf"),
    "video": Form(
        "video_export",
        (".mp4", ".mkv", ".mov"),
        "an .mp4 of the person with the body over them, before and after from the side, and the signal",
        has_images=True,
    ),
}


def form_named(name: str) -> Form:
    if name not in FORMS:
        raise unknown_name("form", name, FORMS)
    return FORMS[name]


def destination(name: str, chosen: Path | None, result_file: Path | None) -> Path:
    """Where an export goes. Only the usual file beside a result is ever replaced."""
    form = form_named(name)
    usual = result_file and result_file.with_name(EXPORT_NAMES[name])
    path = chosen or usual
    if path is None:
        raise BioTuchError("the result has not been saved, so there is nothing to export it beside: give an output")
    if form.suffixes and path.is_dir():
        path /= EXPORT_NAMES[name]
    if form.suffixes and path.suffix.lower() not in form.suffixes:
        raise BioTuchError(f"-o '{path}' must end in {' or '.join(form.suffixes)} for --to {name}")
    is_taken = (path.is_file() and path.stat().st_size) or (path / DATA_CARD).exists()
    if is_taken and path.resolve() != usual:
        raise BioTuchError(f"-o '{path}' already exists: remove it, or choose another name")
    return path
