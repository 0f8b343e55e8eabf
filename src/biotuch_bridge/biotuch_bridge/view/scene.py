"""The body before and after, side by side in 3D. The live view and the review page both show it."""

from dataclasses import dataclass

import numpy as np
import viser
from biotuch_body.model import BodyModel
from biotuch_body.model.joints import JOINT
from biotuch_core.colours import AFTER, BEFORE, TOUCH
from biotuch_core.records import HANDS, Array, Body, RefinedBody
from biotuch_core.words import millimetres
from viser.transforms import SO3

from biotuch_bridge.showing import refined_body, touch_points, touching_vertices
from biotuch_bridge.view.outfit import Outfit


@dataclass(frozen=True)
class SceneTuning:
    apart_m: float = 0.6
    """The distance between the two bodies."""
    clothes_shade: float = 0.52
    """The brightness of the clothes, as a share of the skin's."""
    label_height_m: float = 0.52
    """The height of a body's label above its chest."""
    glow_radius_m: float = 0.02
    """The size of the sphere at a touched point."""
    dot_size_m: float = 0.014
    """The size of the dot on a touching vertex."""
    backdrop_top: tuple[int, int, int] = (44, 48, 64)
    """The background's colour at the top."""
    backdrop_bottom: tuple[int, int, int] = (17, 18, 24)
    """Its colour at the bottom."""
    first_turn_deg: int = 70
    """How far the bodies are turned at first, so that a gap in depth shows."""
    eye_m: tuple[float, float, float] = (0.03, -3.6, 0.45)
    """Where the camera stands to see both bodies."""
    middle_m: tuple[float, float, float] = (0.03, 0.0, 0.03)
    """What it then looks at."""
    field_of_view_deg: float = 22.5
    """The camera's, from top to bottom."""
    close_up_m: float = 1.3
    """The camera's distance from a contact that it looks at."""


TUNING = SceneTuning()


class _Part:
    """Some of the body's faces, in one colour."""

    def __init__(self, scene: viser.SceneApi, name: str, faces: Array, colour: Array) -> None:
        self._used, corners = np.unique(faces.ravel(), return_inverse=True)
        self._mesh = scene.add_mesh_simple(
            name, np.zeros((len(self._used), 3)), corners.reshape(-1, 3), color=colour, cast_shadow=False
        )

    def move(self, vertices: Array) -> None:
        self._mesh.vertices = vertices.take(self._used, 0)


class Figure:
    """One body, held by its chest on a turntable."""

    def __init__(
        self, scene: viser.SceneApi, model: BodyModel, name: str, x_m: float, colour: tuple[int, int, int]
    ) -> None:
        self._model, self._name = model, name.title()
        self._table = scene.add_frame(f"/{name}", show_axes=False, position=(x_m, 0, 0), visible=False)
        self._outfit = Outfit(model)
        dark = np.multiply(colour, TUNING.clothes_shade).astype(np.uint8)
        self._parts = [
            _Part(scene, f"/{name}/skin", self._outfit.skin, np.array(colour, np.uint8)),
            _Part(scene, f"/{name}/clothes", self._outfit.clothes, dark),
        ]
        self._label = scene.add_label(
            f"/{name}/label",
            self._name,
            position=(0, 0, TUNING.label_height_m),
            anchor="center-center",
            font_screen_scale=1.2,
        )
        self._glows = [
            scene.add_icosphere(
                f"/{name}/touch{number}",
                TUNING.glow_radius_m,
                color=TOUCH,
                opacity=0.6,
                cast_shadow=False,
                visible=False,
            )
            for number in range(len(HANDS))
        ]
        self._dots = scene.add_point_cloud(
            f"/{name}/patches",
            np.zeros((1, 3)),
            TOUCH,
            point_size=TUNING.dot_size_m,
            point_shape="circle",
            visible=False,
        )
        self._upright_from_optical, self._chest = np.eye(3), np.zeros(3)

    def turn(self, degrees: float) -> None:
        self._table.wxyz = SO3.from_z_radians(np.radians(degrees)).wxyz

    def hide(self) -> None:
        self._table.visible = False

    def show(self, body: Body, vertices: Array, gaps_m: list[float], upright_from_optical: Array) -> None:
        """`vertices` are in the camera's frame, and `upright_from_optical` turns them so that z is up."""
        self._upright_from_optical = upright_from_optical
        self._chest = self._model.chain(body).joints[JOINT["spine3"]]
        upright = self._on_table(vertices)
        self._outfit.straighten_hems(upright)
        for part in self._parts:
            part.move(upright)
        gap = f": {millimetres(max(gaps_m, key=abs))} mm" if gaps_m else ""
        self._label.text = f"  {self._name}{gap}  "
        self._table.visible = True

    def mark(self, points: Array, touching: Array) -> None:
        """Mark the touched `points` and the `touching` vertices of the body last shown, in the camera's frame."""
        for number, glow in enumerate(self._glows):
            glow.visible = number < len(points)
            if glow.visible:
                glow.position = self._on_table(points[number])
        self._dots.visible = len(touching) > 0
        if self._dots.visible:
            self._dots.points = self._on_table(touching)

    def in_scene(self, point_camera: Array) -> Array:
        """Where a point of the body last shown is drawn."""
        return np.asarray(SO3(self._table.wxyz) @ self._on_table(point_camera) + self._table.position)

    def _on_table(self, points_camera: Array) -> Array:
        return np.asarray((points_camera - self._chest) @ self._upright_from_optical.T, np.float32)


class Stage:
    """Both figures, lit. `scene` is a server's, which every browser sees, or one client's."""

    def __init__(self, scene: viser.SceneApi, model: BodyModel) -> None:
        self._model = model
        _light(scene)
        self.before = Figure(scene, model, "before", -TUNING.apart_m / 2, BEFORE)
        self.after = Figure(scene, model, "after", TUNING.apart_m / 2, AFTER)
        self._points = np.empty((0, 3))
        self.turn(TUNING.first_turn_deg)

    def turn(self, degrees: float) -> None:
        self.before.turn(degrees)
        self.after.turn(degrees)

    def show(self, refined: RefinedBody | None, before: Body | None, upright_from_optical: Array) -> Array | None:
        """Shows one frame, and hides a body that it lacks. Returns the refined vertices in the camera's frame.

        `upright_from_optical` turns the camera's frame so that z is up.
        """
        if refined and before:
            gaps_m = [touch.gap_before_m for touch in refined.touches]
            self.before.show(before, self._model.vertices(before), gaps_m, upright_from_optical)
        else:
            self.before.hide()
        if not (refined and (after := refined_body(refined))):
            self.after.hide()
            self._points = np.empty((0, 3))
            return None
        vertices, self._points = self._model.vertices(after), touch_points(refined)
        self.after.show(after, vertices, [touch.gap_m for touch in refined.touches], upright_from_optical)
        self.after.mark(self._points, touching_vertices(refined, vertices))
        return vertices

    def look_at_contact(self, camera: viser.CameraHandle, distance_m: float = TUNING.close_up_m) -> None:
        """Makes a browser orbit and zoom about the contact last shown. With none, it sees both bodies."""
        if len(self._points):
            contact = self.after.in_scene(self._points.mean(0))
            backwards = np.subtract(TUNING.eye_m, TUNING.middle_m)
            camera.position = contact + distance_m * backwards / np.linalg.norm(backwards)
            camera.look_at = contact
        else:
            look_at_both(camera)


def look_at_both(camera: viser.CameraHandle | viser.InitialCameraConfig) -> None:
    """`camera` is a browser's, or the server's `initial_camera`."""
    camera.position = TUNING.eye_m
    camera.look_at = TUNING.middle_m
    camera.fov = float(np.radians(TUNING.field_of_view_deg))


def _light(scene: viser.SceneApi) -> None:
    scene.configure_environment_map(None)
    scene.configure_default_lights(enabled=False)
    scene.add_light_hemisphere(
        "/sky", sky_color=(255, 255, 255), ground_color=(90, 90, 125), intensity=1.25, position=(0, 0, 1)
    )
    scene.add_light_directional("/key", color=(255, 246, 235), intensity=2.0, position=(-1.5, -2.5, 2))
    scene.add_light_directional("/rim", color=(200, 215, 255), intensity=1.4, position=(2.5, 1, 1))
    gradient = np.linspace(TUNING.backdrop_top, TUNING.backdrop_bottom, 64).astype(np.uint8)
    scene.set_background_image(gradient[:, None], "png")
