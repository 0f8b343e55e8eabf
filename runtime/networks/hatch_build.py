"""Puts MediaPipe's networks into the wheel that is being built, as the folder `biotuch_networks`.

The last MediaPipe that bundles them installs only on Python 3.12 or older. So it is downloaded, not installed.
"""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SOURCE = Path(__file__).with_name("source.txt")
ANY_BUILD_WILL_DO = ("--python-version=3.12", "--platform=manylinux_2_28_x86_64", "--only-binary=:all:")
NETWORKS = (
    "face_detection/face_detection_full_range_sparse",
    "face_landmark/face_landmark",
    "hand_landmark/hand_landmark_full",
    "hand_landmark/hand_landmark_lite",
    "holistic_landmark/hand_recrop",
    "palm_detection/palm_detection_lite",
    "pose_detection/pose_detection",
    "pose_landmark/pose_landmark_full",
)


class NetworksHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        folder = Path(self._scratch.name)
        download = [sys.executable, "-m", "pip", "download", "--no-deps", *ANY_BUILD_WILL_DO]
        subprocess.run([*download, "--requirement", SOURCE, "--dest", folder], check=True)
        (downloaded,) = folder.glob("*.whl")
        with zipfile.ZipFile(downloaded) as wheel:
            for name in NETWORKS:
                path = wheel.extract(f"mediapipe/modules/{name}.tflite", folder)
                build_data["force_include"][path] = f"biotuch_networks/{name}.tflite"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
