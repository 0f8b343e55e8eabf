"""Which body model a file's parameters are for."""

from pathlib import Path
from typing import Any

import numpy as np
from biotuch_body.model import OPEN_BODY, BodyModel
from biotuch_core.errors import BioTuchError, log

_GENDERS = ("female", "male", "neutral")


def gender_of(model: BodyModel) -> str:
    """By the file's name, as SMPL-X's are named. Empty if that does not tell."""
    return next((gender for gender in _GENDERS if gender in model.name.lower()), "")


def check_gender(path: Path, stated: Any, model: BodyModel) -> None:
    """Each gender's model has its own shape space and skeleton."""
    value = np.ravel(stated)[0]
    text = (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip().lower()
    gender = next((gender for gender in _GENDERS if text in (gender, gender[0])), text)
    if gender_of(model) not in ("", gender):
        raise BioTuchError(
            f"'{path}' is for the {gender} model, not {model.name}: pass --body-model SMPLX_{gender.upper()}.npz"
        )
    if not gender_of(model) and gender != "neutral":
        log.warning("'%s' is for the %s model, and the name of %s does not say that it is", path, gender, model.name)


def surface_model_type(model: BodyModel) -> str:
    """The label for an export's `betas`, with a warning if programs that take SMPL-X would misread them."""
    if model.name != OPEN_BODY.stem:
        return "smplx"
    log.warning(
        "these parameters are for the open body. On SMPL-X, as in Blender's add-on, they give another shape and the "
        "contacts reopen: for that, refine again with --body-model SMPLX_NEUTRAL.npz"
    )
    return "biotuch_open_body"
