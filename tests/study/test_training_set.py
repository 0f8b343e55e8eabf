"""`biotuch export --to bedlam`, read as that project's loader reads it, and `--blur-faces`."""

import zipfile
from dataclasses import replace

import cv2
import numpy as np
import pytest
import smplx
import torch
from biotuch.study.face_blur import blurred_frames
from biotuch_body.model import OPEN_BODY
from biotuch_body.model.keypoints import KEYPOINT, keypoint_positions
from biotuch_body.projection import project
from biotuch_core.records import Camera, Doubt, Frame
from biotuch_io.exports.bedlam_samples import Pinhole
from biotuch_io.exports.training_frames import reasons_to_leave_out
from biotuch_io.results.result import load_result, save_result
from biotuch_io.video import read_video
from crowds import cut_out
from offline_commands import biotuch as command
from offline_commands import refused

import biotuch


def projected_by_loader(data, model_path):
    """Its conventions: flat hands, the two translations added, and a focal length about the image's middle."""
    pose, count = torch.tensor(data["pose_cam"]), len(data["imgname"])
    model = smplx.SMPLX(str(model_path), batch_size=count, use_pca=False, flat_hand_mean=True, num_betas=11)
    parts = {"global_orient": (0, 3), "body_pose": (3, 66), "left_hand_pose": (75, 120), "right_hand_pose": (120, 165)}
    betas = torch.tensor(data["shape"][:, : model.num_betas])
    joints = model(betas=betas, **{name: pose[:, start:stop] for name, (start, stop) in parts.items()}).joints
    points = joints.detach().numpy() + (data["cam_ext"][:, :3, 3] + data["trans_cam"])[:, None]
    return points[..., :2] / points[..., 2:] * data["cam_int"][:, None, [0, 1], [0, 1]]


def test_the_loader_projects_every_body_onto_its_keypoints_and_the_splits_share_nobody(study, out):
    assert command("export", out, "--to", "bedlam", "--every", 3, "--validation", "P2") == 0
    train, val = (dict(np.load(out / f"bedlam/{split}.npz")) for split in ("train", "val"))
    assert (set(train["participant"]), set(train["take"]), set(val["participant"])) == ({"P1"}, {"a", "b"}, {"P2"})
    for data in (train, val):
        assert (data["shape"].shape[1], data["gtkps"].shape[1:]) == (11, (127, 3))
        sizes = np.array([cv2.imread(str(out / "bedlam/images" / name)).shape[1::-1] for name in data["imgname"]])
        errors_px = projected_by_loader(data, OPEN_BODY) + sizes[:, None] / 2 - data["gtkps"][..., :2]
        assert np.linalg.norm(errors_px, axis=-1).max() < 1
        from_centres = np.abs(data["gtkps"][:, 12:, :2] - data["center"][:, None])[:, :10]  # neck, head and arms
        assert (from_centres.max((1, 2)) < 100 * data["scale"]).all()
    row = np.flatnonzero(train["contact"] & (train["take"] == "b"))[0]
    (patch, *_) = biotuch.load(out / "b").contacts(train["frame"][row])
    span = train["patch_vertex_spans"][train["patch_spans"][row, 0]]
    assert train["patch_vertices"][slice(*span)].tolist() == patch.vertices.tolist()
    card = (out / "bedlam/DATA_CARD.md").read_text()
    assert "open_body" in card
    assert "not blurred" in card


def test_nothing_for_sharing_holds_a_path(study, out):
    biotuch.load(out / "b").save(out / "b")
    for form in ("amass", "gltf", "bedlam"):
        biotuch.export(out / "b", form)
    for path in (path for path in (out / "b").rglob("[!.]*") if path.is_file()):
        archive = zipfile.ZipFile(path) if path.suffix == ".npz" else None
        content = b"".join(map(archive.read, archive.namelist())) if archive else path.read_bytes()
        assert str(study.parent).encode() not in content.replace(b"\0", b""), path


def test_a_doubtful_touch_stays_out_with_its_easing_until_it_is_accepted(out):
    result = load_result(out / "b")
    is_touch, is_eased = result.contact == 1, result.status == "eased"
    result.doubts[is_touch] = Doubt.RIVAL
    assert ((reasons_to_leave_out(result) != "") == (is_touch | is_eased)).all()
    save_result(out / "b/poses.npz", result)
    first, last = result.frame[is_touch][[0, -1]]
    (out / "b/labels.csv").write_text(f"first_frame,last_frame,contact\n{first},{last},accept\n0,0,exclude\n")
    assert np.flatnonzero(reasons_to_leave_out(biotuch.load(out / "b"))).tolist() == [0]


def test_a_prompt_whose_touch_was_not_sensed_stays_out_until_it_is_reviewed(out):
    result = load_result(out / "b")
    result.contact[:], result.status[:] = 0, "free"
    is_asked = result.prompt == 0
    assert is_asked.any()
    assert ((reasons_to_leave_out(result) != "") == is_asked).all()
    result.review[is_asked] = "accepted"
    assert not reasons_to_leave_out(result).any()


@pytest.mark.parametrize("fisheye", [False, True])
def test_an_image_through_a_real_lens_is_redrawn_for_a_centred_pinhole(fisheye):
    camera, point = (
        Camera(320, 240, 300, 310, 180, 110, (-0.2, 0.05, 0, 0), fisheye=fisheye),
        np.array([[-0.7, 0.4, 2]]),
    )
    rgb = cv2.circle(
        np.zeros((240, 320, 3), np.uint8), project(camera, point)[0].round().astype(int), 2, (255,) * 3, -1
    )
    pinhole = Pinhole(camera)
    image = pinhole.image(rgb)
    wanted = 300 * point[0, :2] / 2 + np.divide(image.shape[1::-1], 2)
    assert np.argwhere(image[..., 0] > 127).mean(0)[::-1] == pytest.approx(wanted, abs=1)


def detail_at(rgb, pixel):
    x, y = np.round(pixel).astype(int)
    return np.abs(cv2.Laplacian(rgb[y - 12 : y + 12, x - 10 : x + 10, 1], cv2.CV_32F)).mean()


def test_every_face_is_blurred_and_a_frame_without_a_placed_one_is_withheld(study, model):
    result = biotuch.load(study / "out/b")
    result.poses[1], result.joint_doubts[2, result.joint_names.index("left_eye")] = np.nan, Doubt.MISFIT
    bystander = cv2.resize(cut_out(5)[0][:320, 240:400], (80, 160), interpolation=cv2.INTER_AREA)
    frames = [Frame(frame.stamp_ns, frame.rgb.copy()) for frame, _ in zip(result.images(), range(4), strict=False)]
    for frame in frames:
        frame.rgb[:160, :80] = bystander
    blurred = list(
        blurred_frames(
            replace(load_result(study / "out/b"), poses=result.poses, joint_doubts=result.joint_doubts), model, frames
        )
    )
    assert [frame.stamp_ns for frame in blurred] == [frames[0].stamp_ns, frames[3].stamp_ns]
    nose = project(result.camera, keypoint_positions(model, result.body(0)))[KEYPOINT["nose"]]
    for face in (nose, (40, np.flatnonzero(cut_out(5)[1].any(1))[0] / 2 + 18)):
        assert detail_at(blurred[0].rgb, face) < detail_at(frames[0].rgb, face) / 4
    np.testing.assert_array_equal(blurred[0].rgb[150:, 100:], frames[0].rgb[150:, 100:])


@pytest.mark.parametrize("form", ["authors", "bedlam", "video"])
def test_each_export_with_pictures_shows_only_what_the_blur_lets_through(form, out, monkeypatch):
    def black(result, model, frames):
        return (Frame(frame.stamp_ns, 0 * frame.rgb) for frame in frames)

    monkeypatch.setattr("biotuch.study.face_blur.blurred_frames", black)
    file = np.load(out / "b/poses.npz")
    np.savez(
        out / "b/poses.npz",
        **{key: file[key][:2] if file[key].shape[:1] == file["frame"].shape else file[key] for key in file},
    )
    (path,) = biotuch.export(out / "b", form, blur_faces=True)
    rgb = next(read_video(path)).rgb if form == "video" else cv2.imread(str(min(path.glob("images/**/*.*"))))
    assert rgb[60:100, :20].max() < 10


def test_mistakes_cost_nothing_that_was_exported(out, capsys):
    assert command("export", out / "b", "--to", "bedlam", "--every", 20) == 0
    before = sorted((out / "b/bedlam").rglob("*"))
    assert "did you mean 'P1'" in refused(capsys, "export", out / "b", "--to", "bedlam", "--validation", "P11")
    assert "already exists" in refused(capsys, "export", out, "--to", "bedlam", "-o", out / "b/bedlam")
    assert "not empty" in refused(capsys, "export", out, "--to", "bedlam", "-o", out / "a")
    assert "-o names one export" in refused(capsys, "export", out, "--to", "gltf", "-o", out / "all.glb")
    (out / "b/.paths.json").unlink()
    assert "without an image" in refused(capsys, "export", out / "b", "--to", "bedlam")
    assert sorted((out / "b/bedlam").rglob("*")) == before
    (out / "b/bedlam/weights.ckpt").touch()
    assert "not empty" in refused(capsys, "export", out / "b", "--to", "bedlam")
