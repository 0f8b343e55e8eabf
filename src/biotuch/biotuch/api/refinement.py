"""What `biotuch.refine` and `biotuch.load` return."""

import dataclasses
from collections.abc import Callable, Iterable
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.joints import JOINT, NAMES
from biotuch_core.errors import BioTuchError, log
from biotuch_core.records import Array, Body, ContactPatch, Frame
from biotuch_core.settings import unknown_name
from biotuch_io.exports.forms import TRAINING_SET, destination, form_named
from biotuch_io.importers.inputs import frames_of
from biotuch_io.results.doubt_words import joint_reasons, touch_reasons
from biotuch_io.results.estimate_cache import ESTIMATES, Estimated, load_estimates, save_estimates
from biotuch_io.results.folder import check_folder, save_folder
from biotuch_io.results.labels_file import labels_in, stored_labels
from biotuch_io.results.result import Result, model_for
from biotuch_io.results.touch_table import touch_table
from biotuch_io.settings import TrainingSettings

from biotuch.api.arguments import AnyPath, as_path, file_errors_as_ours
from biotuch.offline.guided.kept_labels import check_same_frames, keep_labels, merged_labels
from biotuch.study.saved_takes import current_result

if TYPE_CHECKING:
    import pandas as pd


class Refinement(Result):
    """One input's refined bodies. Every key of poses.npz is an attribute, such as `poses`, `betas` and `contact`.

    Those arrays have a row for each of `frame`. The methods take a frame's number, as `touches` gives it. Points are
    metres in the camera's optical frame: x right, y down, z forward.
    """

    joint_names = tuple(NAMES)

    def __init__(
        self,
        result: Result,
        model: BodyModel | str,
        images: Callable[[], Iterable[Frame]] | None = None,
        file: Path | None = None,
        estimated: Estimated | None = None,
    ) -> None:
        """`model` may be a path, or empty for the one that the result names. It is loaded only if it is needed."""
        super().__init__(**{key.name: getattr(result, key.name) for key in dataclasses.fields(Result)})
        self._given_model, self._given_images = model, images
        self._estimated = estimated
        self.file = file
        """The poses.npz that it was loaded from or last saved as."""

    @classmethod
    def saved(cls, file: Path, body_model: str) -> "Refinement":
        """The result in a poses.npz, as its labels now say. `body_model` is empty for the one that it names."""
        refinement = cls(current_result(file, body_model), body_model, file=file)
        if Path(body_model).expanduser().is_file():
            refinement.body_model_path = str(Path(body_model).expanduser().resolve())
        return refinement

    def __repr__(self) -> str:
        counts = f"{len(self.time_s)} frames, touches: {self.touches.touch.nunique()}"
        return f"<Refinement of '{Path(self.source).name}': {counts}>"

    @cached_property
    def model(self) -> BodyModel:
        if isinstance(self._given_model, BodyModel):
            return self._given_model
        return model_for(self, self.file or Path(self.source), self._given_model)

    @property
    def name(self) -> str:
        return self.file.parent.name if self.file else Path(self.source).stem

    @property
    def touches(self) -> "pd.DataFrame":
        """A row for each touch, with the columns of touches.csv."""
        return touch_table(self.name, self)

    @property
    def faces(self) -> Array:
        """(F, 3): the mesh's triangles, as indices into `vertices`."""
        return self.model.faces.copy()

    def vertices(self, frame: int, *, refined: bool = True) -> Array:
        """(V, 3): the mesh in this frame. Without `refined`, the estimate's."""
        return self.model.vertices(self._body_in(frame, refined))

    def joints(self, frame: int, *, refined: bool = True) -> Array:
        """(55, 3): the joints in this frame, in the order of `joint_names`. Without `refined`, the estimate's."""
        return self.model.chain(self._body_in(frame, refined)).joints

    def contacts(self, frame: int) -> list[ContactPatch]:
        """Every contact in this frame, each with its `side`, `part`, `region` and `vertices`."""
        return self.patch_arrays.in_row(self._labelled_row(frame))

    def contact_vertices(self, frame: int) -> Array:
        """(V,) bool: which of `vertices` touch in this frame, on both surfaces of every contact."""
        return self.vertex_labels(self._labelled_row(frame), self.model)

    def joints_seen(self, frame: int) -> Array:
        """(55,) bool: which of `joints` the camera saw in this frame. The pose of the others is a guess."""
        return self.seen(self._labelled_row(frame))

    def reasons_to_doubt(self, frame: int, joint: str | None = None) -> list[str]:
        """In plain words, why this frame's touches may be wrong, or else one of `joint_names`."""
        row = self._labelled_row(frame)
        if joint is None:
            return touch_reasons(int(self.doubts[row]))
        if joint not in NAMES:
            raise unknown_name("joint", str(joint), NAMES)
        return joint_reasons(int(self.joint_doubts[row, JOINT[joint]]), JOINT[joint])

    @file_errors_as_ours
    def save(self, folder: AnyPath, *, report: bool = True) -> None:
        """Write the files that `biotuch refine` does. The result of another input is never replaced.

        Decisions that a review has left in the folder are kept, and hold in what is written.
        """
        from biotuch.offline.guided.correction import corrected  # The refiner is slow to load.

        path, own_labels = as_path(folder).resolve(), labels_in(self.label_rows)
        check_folder(path, self.source)
        estimated = self._estimated or (load_estimates(self.file.with_name(ESTIMATES)) if self.file else None)
        labels = merged_labels(stored_labels(path) or [], own_labels or None)
        check_same_frames(path, labels, self.stamps_ns)
        result = self if labels == own_labels else corrected(self, self.model, estimated, labels)
        if estimated and not (self.file and self.file.parent == path):
            save_estimates(path / ESTIMATES, estimated)
        if own_labels:
            keep_labels(path, own_labels)
        images = self.images() if report else ()
        self.file = save_folder(path, result, self.model if report else None, images)

    @file_errors_as_ours
    def export(
        self, to: str, output: AnyPath | None = None, *, source: AnyPath | None = None, blur_faces: bool = False
    ) -> Path:
        """Write it as "amass", "authors", "bedlam", "gltf" or "video", by default beside `file`.

        Returns the path written. Give `source` only if the input has moved.
        """
        form = form_named(to)
        path = destination(to, as_path(output) if output else None, self.file)
        images = self.images(source, blur_faces=blur_faces) if form.has_images else ()
        if to != TRAINING_SET:
            form.write(path, self, self.model, images)
        else:
            from biotuch_io.exports.bedlam_export import Member, export_all

            export_all(path, [Member(self.name, self, images)], self.model, TrainingSettings(blur_faces=blur_faces))
        return path

    def images(self, source: AnyPath | None = None, *, blur_faces: bool = False) -> Iterable[Frame]:
        """The input's frames, if it has any. Give `source` only if it has moved."""
        frames = self._input_frames(source)
        if not (blur_faces and frames):
            return frames
        from biotuch.study.face_blur import blurred_frames  # It needs the estimator's networks.

        return blurred_frames(self, self.model, frames)

    @file_errors_as_ours
    def evaluate(self, truth: AnyPath, *, plot: AnyPath | None = None) -> dict[str, dict[str, dict[str, float]]]:
        """Errors against a truth.npz or a simulated bag: by category, "before", "after" or "detector", and metric."""
        from biotuch.evaluation.comparison import evaluate, save_plot  # Matplotlib takes long to load.

        evaluation = evaluate(self, self.model, as_path(truth))
        if plot:
            save_plot(as_path(plot), evaluation)
        return evaluation.table

    def _body_in(self, frame: int, refined: bool) -> Body:
        row = self._row_of(frame)
        return self.body(row) if refined else self.estimate(row)

    def _labelled_row(self, frame: int) -> int:
        if not self.is_labelled:
            raise BioTuchError(
                f"this result (format {self.format_version}, method '{self.method}') does not record contact patches, "
                "seen joints or doubts: refine its input again with our method"
            )
        return self._row_of(frame)

    def _row_of(self, frame: int) -> int:
        """The row of a frame that has a body."""
        if not isinstance(frame, Real):
            raise BioTuchError(f"one frame's number is needed here, not a {type(frame).__name__}")
        numbers = self.frame_numbers
        row = int(np.searchsorted(numbers, frame))
        if row == len(numbers) or numbers[row] != frame:
            raise BioTuchError(f"there is no frame {frame}: `frame` lists those from {numbers[0]} to {numbers[-1]}")
        if not self.has_body[row]:
            raise BioTuchError(f"frame {frame} has no body ({self.status[row]}): `has_body` says which frames do")
        return row

    def _input_frames(self, moved: AnyPath | None) -> Iterable[Frame]:
        if moved:
            return frames_of(as_path(moved), self.source_fps, self.source_topics)
        if (source := self.filmed_in) is None:
            log.warning("the input '%s' is gone, so there are no images: see --input", self.source_video or self.source)
            return ()
        if self._given_images:
            return self._given_images()
        return frames_of(source, self.source_fps, self.source_topics)
