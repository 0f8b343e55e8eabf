"""Results as a training set in BEDLAM's layout: images/, train.npz, val.npz and a data card."""

import hashlib
import shutil
import tempfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.joints import WRISTS
from biotuch_core.errors import BioTuchError, log
from biotuch_core.records import HANDS, MOST_FRAMES, Array, Frame
from biotuch_core.settings import unknown_name

from biotuch_io.body_labels import gender_of, surface_model_type
from biotuch_io.exports.bedlam_samples import Pinhole, Skeleton, sample_of
from biotuch_io.exports.training_frames import KEPT, reasons_to_leave_out
from biotuch_io.exports.two_cores import in_order
from biotuch_io.results.folder import is_training_set
from biotuch_io.results.pages import page_templates
from biotuch_io.results.patch_arrays import PatchArrays, joined_patches
from biotuch_io.results.pictures import encoded, images_for
from biotuch_io.results.result import Result, check_model
from biotuch_io.settings import DATA_CARD, TrainingSettings

_IMAGES = "images"
_JPEG_QUALITY = 95
_BETA_COUNT = 11
"""As many as BEDLAM's networks predict."""
_VALIDATION_SHARE = 0.2
_NO_IMAGE = "without an image, or outside it"
_NO_FACE = "without an image, outside it, or with a face that could not be placed"


class Member(NamedTuple):
    """One take of a training set."""

    name: str
    result: Result
    frames: Iterable[Frame]


@dataclass
class _Part:
    """What one take gives to the set."""

    participant: str
    arrays: dict[str, Array]
    left_out: Counter[str] = field(default_factory=Counter)

    def __len__(self) -> int:
        return len(self.arrays["frame"])


def export_all(folder: Path, members: Iterable[Member], model: BodyModel, settings: TrainingSettings) -> None:
    """`folder` appears whole or not at all. An earlier training set there is replaced, unless files were added."""
    if folder.exists() and not is_training_set(folder) and (folder.is_file() or any(folder.iterdir())):
        raise BioTuchError(f"'{folder}' is a file, or is not empty but for a training set: name a new folder")
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial", dir=folder.parent) as name:
        made = Path(name) / "new"
        _write(made, members, model, settings)
        if folder.exists():
            shutil.move(folder, Path(name) / "old")
        made.rename(folder)


def validation_participants(participants: Collection[str], chosen: str) -> set[str]:
    """Those `chosen`, or else a fifth of them, drawn by their names alone. Nameless takes could be anybody's."""
    named = sorted(filter(None, participants), key=lambda name: hashlib.sha256(name.encode(errors="replace")).digest())
    wanted = {name.strip() for name in chosen.split(",")} - {""}
    for name in sorted(wanted - set(named)):
        raise unknown_name("participant", name, named or ["nobody: no take has a participant"])
    return wanted or set(named[: max(round(_VALIDATION_SHARE * len(named)), 1)] if len(named) > 1 else ())


def _write(folder: Path, members: Iterable[Member], model: BodyModel, settings: TrainingSettings) -> None:
    parts: list[_Part] = []
    for member in members:
        check_model(Path(member.name), member.result.body_model, member.result.body_model_hash, model)
        parts.append(_part(folder, member, model, settings, room=MOST_FRAMES - sum(map(len, parts))))
    left_out = sum((part.left_out for part in parts), Counter[str]())
    if not (parts := [part for part in parts if len(part)]):
        reasons = "; ".join(f"{count} {reason}" for reason, count in left_out.most_common())
        raise BioTuchError(f"no frame is fit to train on ({reasons}): see --input, or 'biotuch review'")
    held_out = validation_participants({part.participant for part in parts}, settings.validation)
    splits = {
        "train": [part for part in parts if part.participant not in held_out],
        "val": [part for part in parts if part.participant in held_out],
    }
    if any(not part.participant for part in parts) and len(parts) > 1:
        log.warning("takes without a participant all go to train.npz: refine them with --participant to split them")
    about = {"body_model": model.name, "body_model_hash": model.hash, "surface_model_type": surface_model_type(model)}
    beta_count = _beta_count(parts)
    figures = {name: _save_split(folder / f"{name}.npz", own, beta_count, about) for name, own in splits.items() if own}
    card = page_templates().get_template("data_card.md")
    facts = {"splits": figures, "left_out": left_out.most_common(), "beta_count": beta_count, "settings": settings}
    (folder / DATA_CARD).write_text(card.render(about | facts), encoding="utf-8", errors="replace")


def _part(folder: Path, member: Member, model: BodyModel, settings: TrainingSettings, room: int) -> _Part:
    """Writes the take's images. `room` is how many frames the set can still take."""
    name, result, _ = member
    if not result.is_labelled:
        raise BioTuchError(f"'{name}' records no contact patches or doubts: refine its input again with our method")
    reasons = reasons_to_leave_out(result)
    is_sampled = np.arange(len(reasons)) % settings.every == 0
    is_wanted = is_sampled & (reasons == KEPT)
    if is_wanted.sum() > room:
        raise BioTuchError(f"the training set would pass the limit of {MOST_FRAMES:,} frames: raise --every")
    pinhole = Pinhole(result.camera)
    samples = dict(_written(folder / _IMAGES, member, is_wanted, pinhole, Skeleton(model, result.body_model_path)))
    rows = np.array(list(samples), int)
    reasons[is_wanted] = _NO_FACE if settings.blur_faces else _NO_IMAGE
    reasons[rows] = KEPT
    if not samples:
        log.warning("'%s' gives no frame to the training set", name)
    arrays = {key: np.array([sample[key] for sample in samples.values()]) for key in next(iter(samples.values()), ())}
    of_take = {"cam_int": pinhole.camera.matrix.astype(np.float32), "cam_ext": np.eye(4, dtype=np.float32)}
    of_take |= {"gender": np.array(gender_of(model) or "neutral"), "take": np.array(name)}
    of_take |= {key: np.array(getattr(result, key)) for key in ("participant", "guessed", "simulated")}
    arrays |= {key: np.broadcast_to(value, (len(rows), *value.shape)) for key, value in of_take.items()}
    left_out = Counter(reasons[is_sampled & (reasons != KEPT)].tolist())
    return _Part(result.participant, arrays | _labels(result, rows), left_out)


def _written(
    images: Path, member: Member, is_wanted: Array, pinhole: Pinhole, skeleton: Skeleton
) -> Iterator[tuple[int, dict[str, Array]]]:
    """Each row whose image was written, with its sample."""
    name, result, frames = member
    (images / name).mkdir(parents=True)

    def write(row: int, rgb: Array) -> tuple[int, dict[str, Array] | None]:
        if (sample := sample_of(result.body(row), skeleton, pinhole.camera)) is None:
            return row, None
        imgname = f"{name}/{result.frame_numbers[row]:06d}.jpg"
        (images / imgname).write_bytes(encoded(pinhole.image(rgb), _JPEG_QUALITY))
        return row, sample | {"imgname": np.array(imgname)}

    filmed = ((row, rgb) for row, rgb in enumerate(images_for(result, frames)) if rgb is not None)
    wanted = ((row, rgb) for row, rgb in filmed if is_wanted[row] and pinhole.fits(rgb))
    return ((row, sample) for row, sample in in_order(write, wanted) if sample)


def _labels(result: Result, rows: Array) -> dict[str, Array]:
    """Our own keys, and those with which BEDLAM's loader for hands picks its frames."""
    prompts, is_seen = [result.prompt_in(row) for row in rows], result.seen(rows)
    return {
        "frame": result.frame_numbers[rows],
        "review": result.reviews[rows],
        "joints_seen": is_seen,
        **{key: getattr(result, key)[rows] for key in ("contact", "touched", "doubts", "joint_doubts")},
        **{key: np.array([prompt[key] for prompt in prompts], str) for key in ("gesture", "category")},
        **{f"{hand}_hand": is_seen[:, wrist] for hand, wrist in zip(HANDS, WRISTS, strict=True)},
        **result.patch_arrays.picked(result.patch_spans[rows])._asdict(),
    }


def _beta_count(parts: Sequence[_Part]) -> int:
    count = max(int(np.flatnonzero(part.arrays["shape"].any(0)).max(initial=0)) + 1 for part in parts)
    if count > _BETA_COUNT:
        log.warning("these bodies have %d betas, and BEDLAM's code takes %d: raise its num_betas", count, _BETA_COUNT)
    return max(count, _BETA_COUNT)


def _save_split(path: Path, parts: Sequence[_Part], beta_count: int, about: dict[str, str]) -> dict[str, object]:
    """Returns its figures for the data card."""
    shapes = (part.arrays["shape"][:, :beta_count] for part in parts)
    arrays = {"shape": np.concatenate([np.pad(shape, ((0, 0), (0, beta_count - shape.shape[1]))) for shape in shapes])}
    arrays |= joined_patches(
        [PatchArrays(*(part.arrays[key] for key in PatchArrays._fields)) for part in parts]
    )._asdict()
    arrays |= {
        key: np.concatenate([part.arrays[key] for part in parts]) for key in parts[0].arrays.keys() - set(arrays)
    }
    arrays |= {"pose_world": arrays["pose_cam"], "trans_world": arrays["trans_cam"]}
    contents: dict[str, Any] = dict(sorted(arrays.items())) | about
    np.savez(path, **contents)
    return {
        "participants": sorted({part.participant or "(not named)" for part in parts}),
        "takes": len(parts),
        "frames": len(arrays["frame"]),
        "in_contact": int(arrays["contact"].sum()),
        "reviewed": int(((arrays["review"] != "") & (arrays["contact"] == 1)).sum()),
        **{key: int(arrays[key].sum()) for key in ("guessed", "simulated")},
    }
