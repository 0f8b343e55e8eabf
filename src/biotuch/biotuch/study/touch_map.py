"""Where on the body a study's touches fall."""

from pathlib import Path

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.axes import Y_UP_FROM_OPTICAL
from biotuch_body.model.joints import JOINT, SHOULDERS
from biotuch_body.render.raster import camera_looking, draw_mesh
from biotuch_body.surface.regions import vertex_parts
from biotuch_core.errors import BioTuchError
from biotuch_core.records import HANDS, JOINT_COUNT, Array, Body
from biotuch_io.figures import save_figure
from biotuch_io.results.result import Result
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from scipy.sparse import coo_array

_SKIN = (214, 216, 224)
_ARMS_DOWN_RAD = 0.9
_PALMS_FORWARD_RAD = -1.3
_PICTURE_PX = 760
_VIEWS = {
    "front": ("spine2", (0, 0, 1), 1.3, 1.1),
    "back": ("spine2", (0, 0, -1), 1.3, 1.1),
    "head, from its right": ("head", (0.8, 0, 0.6), 0.45, 0.6),
    "from its left": ("head", (-0.8, 0, 0.6), 0.45, 0.6),
}
"""The joint that each looks at, its direction, the height that it shows in metres, and its width over its height."""


def seconds_touched(result: Result, model: BodyModel) -> Array:
    """(V,): for how long each vertex was touched. The touching hand's own do not count, unless it is on the other."""
    count = len(model.template)
    if not result.is_labelled:
        return np.zeros(count)
    patches = result.patch_arrays.picked(result.patch_spans)
    vertices = patches.patch_vertices
    if vertices.max(initial=0) >= count:
        raise BioTuchError(f"the result is damaged: {model.name} has no vertex {vertices.max()}")
    of_vertex = np.repeat(np.arange(len(patches.patch_names)), np.diff(patches.patch_vertex_spans).ravel())
    rows = np.repeat(np.arange(len(patches.patch_spans)), np.diff(patches.patch_spans).ravel())[of_vertex]
    side, _, region = patches.patch_names.T
    is_own = vertex_parts(model)[vertices] == (side == HANDS[1])[of_vertex]
    counts = (~is_own | (region == "hand")[of_vertex]).astype(np.int8)
    by_row = coo_array((counts, (rows, vertices)), (len(patches.patch_spans), count)).tocsr()
    return np.asarray((by_row > 0).sum(0) / result.fps)


def save_touch_map(path: Path, model: BodyModel, seconds: Array, title: str) -> None:
    figure = Figure(figsize=(14, 4.8), dpi=110, layout="constrained")
    scale = ScalarMappable(PowerNorm(0.5, 0, max(seconds.max(), 1.0)), colormaps["plasma_r"])
    colours = np.where(seconds[:, None] > 0, 255 * scale.to_rgba(seconds)[:, :3], _SKIN)
    panels = figure.subplots(1, len(_VIEWS), width_ratios=[view[-1] for view in _VIEWS.values()])
    for axes, (name, picture) in zip(panels, _pictures(model, colours).items(), strict=True):
        axes.imshow(picture)
        axes.set_title(name)
        axes.set_axis_off()
    figure.colorbar(scale, ax=panels, shrink=0.8, label="Seconds touched")
    figure.suptitle(title)
    save_figure(path, figure)


def _pictures(model: BodyModel, colours: Array) -> dict[str, Array]:
    body = _with_open_arms(model)
    vertices, joints = (points @ Y_UP_FROM_OPTICAL for points in (model.vertices(body), model.chain(body).joints))
    pictures = {}
    for name, (joint, ahead, height_m, aspect) in _VIEWS.items():
        size = round(aspect * _PICTURE_PX), _PICTURE_PX
        camera, seen = camera_looking(joints[JOINT[joint]], np.array(ahead, float), height_m, size)
        pictures[name] = np.full((*size[::-1], 3), 255, np.uint8)
        draw_mesh(pictures[name], camera, seen(vertices), model.faces, colours)
    return pictures


def _with_open_arms(model: BodyModel) -> Body:
    """The mean body, with its arms half down and its palms forward."""
    angles = np.zeros((JOINT_COUNT + 1, 3))
    angles[SHOULDERS] = (_PALMS_FORWARD_RAD, 0, -_ARMS_DOWN_RAD), (_PALMS_FORWARD_RAD, 0, _ARMS_DOWN_RAD)
    return model.body_of(angles, np.zeros(1))
