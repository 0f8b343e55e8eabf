"""Writes a rosbag2 MCAP bag that can be read up to its last flush, however the writer ends."""

import json
import os
import time
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import yaml
from biotuch_core.records import NS_PER_S
from mcap.writer import CompressionType, Writer

from biotuch_io.atomic import atomic_path
from biotuch_io.bags.bag import COMPRESSED_IMAGE, FORMAT_VERSION, LOST_MESSAGES, is_bag, typestore
from biotuch_io.bags.bag_storage import METADATA_NAME

FILE_SPAN_NS = 300 * NS_PER_S
"""A new file is begun this often. That bounds the index in memory, and what a crash leaves without one."""
TAKES_FOLDER = "recordings"
"""Where bags go unless told otherwise. A folder of this name is never taken for a bag's own."""
_METADATA_FILE = "metadata.yaml"
_METADATA_KEY = "rosbag2_bagfile_information"
_METADATA_PERIOD_S = 2.0


def new_bag_folder(wanted: str | Path = "", name: str = "", prefix: str = "") -> Path:
    """Makes an empty folder for a bag. It is `wanted` itself, or NAME_2 beside a bag of that name.

    If `wanted` is a folder of takes, the bag goes inside, under `name` or else under `prefix` and the date.
    Otherwise a `name` goes beside `wanted`.
    """
    path = Path(wanted or TAKES_FOLDER).expanduser().resolve()
    is_empty = path.is_dir() and not any(path.iterdir())
    has_other_files = path.is_dir() and not is_empty and not is_bag(path)
    if has_other_files or str(wanted).endswith("/") or Path(wanted or TAKES_FOLDER).name == TAKES_FOLDER:
        return _new_folder(path / (name or prefix + time.strftime("%Y-%m-%d_%H-%M-%S")))
    if name:
        return _new_folder(path.with_name(name))
    return path if is_empty else _new_folder(path)


def _new_folder(wanted: Path) -> Path:
    wanted.parent.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        folder = wanted.with_name(wanted.name + f"_{number}" * (number > 1))
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


class BagWriter:
    """Begins a bag in `folder`, or adds new files to the one that a killed writer left there.

    Images get chunks of their own, so that a reader of the other topics can skip them.
    """

    _mcap: Any

    def __init__(self, folder: Path, settings: Mapping[str, Any]) -> None:
        self.folder = folder
        earlier = folder / _METADATA_FILE
        said = yaml.safe_load(earlier.read_bytes())[_METADATA_KEY] if earlier.exists() else {}
        earlier_settings = json.loads(said.get("custom_data", {}).get(f"{METADATA_NAME}_settings", "{}"))
        self.lost_before = int(earlier_settings.get(LOST_MESSAGES, 0))
        """How many messages the bag's earlier writers had counted as lost."""
        self._settings = earlier_settings | dict(settings)
        self._files: list[dict[str, Any]] = said.get("files", [])
        self._topics = {entry["topic_metadata"]["name"]: entry for entry in said.get("topics_with_message_count", [])}
        self._held: list[tuple[int, str, str, bytes]] = []
        self._syncer = ThreadPoolExecutor(1)
        self._synced: Future[None] | None = None
        self._begin_file()

    @property
    def began_ns(self) -> int:
        """On the host's clock."""
        return _bounds(self._files[0])[0]

    @property
    def counts(self) -> Counter[str]:
        """How many messages of each type the bag holds, as of the last flush."""
        counts = Counter[str]()
        for entry in self._topics.values():
            counts[entry["topic_metadata"]["type"]] += entry["message_count"]
        return counts

    @property
    def is_in_place(self) -> bool:
        """False once the file that is being written has been moved or removed."""
        return (self.folder / str(self._files[-1]["path"])).exists()

    def write(self, topic: str, kind: str, received_ns: int, data: bytes) -> None:
        if kind == COMPRESSED_IMAGE:
            self._add(received_ns, topic, kind, data)
        else:
            self._held.append((received_ns, topic, kind, data))

    def update_settings(self, settings: Mapping[str, Any]) -> None:
        if (updated := self._settings | dict(settings)) != self._settings:
            self._settings = updated
            self._mcap.add_metadata(METADATA_NAME, self._own_metadata())

    def flush(self) -> None:
        """Hand everything to the kernel, where it survives this process, and have it sent on to the disk."""
        self._write_held()
        if self._files[-1]["duration"]["nanoseconds"] >= FILE_SPAN_NS:
            self._finish_file()
            self._begin_file()
        if time.monotonic() - self._described > _METADATA_PERIOD_S:
            self._describe()
        if self._synced is None or self._synced.done():
            if self._synced:
                self._synced.result()
            self._synced = self._syncer.submit(_sync, os.dup(self._file.fileno()))

    def close(self) -> None:
        try:
            self._write_held()
            self._finish_file()
            if self.is_in_place:
                self._describe()
        finally:
            self.abandon()

    def remove(self) -> None:
        """Deletes a closed bag's own files, and its folder if nothing else is in it."""
        for name in (_METADATA_FILE, *(file["path"] for file in self._files)):
            (self.folder / name).unlink(missing_ok=True)
        with suppress(OSError):
            self.folder.rmdir()

    def abandon(self) -> None:
        """After a failed write: nothing more may follow the broken record."""
        self._syncer.shutdown(wait=False)
        with suppress(OSError):
            self._file.close()

    def _begin_file(self) -> None:
        paths = (self.folder / f"{self.folder.name.lstrip('.')}_{number}.mcap" for number in count(len(self._files)))
        path = next(path for path in paths if not path.exists())
        self._file = path.open("xb")
        self._mcap = Writer(self._file, compression=CompressionType.NONE)
        self._mcap.start(profile="ros2")
        self._mcap.add_metadata(METADATA_NAME, self._own_metadata())
        self._mcap.flush()
        self._channels: dict[str, int] = {}
        self._files.append({"path": path.name, **_span(time.time_ns(), 0), "message_count": 0})
        self._describe()

    def _finish_file(self) -> None:
        self._mcap.finish()
        self._file.close()

    def _write_held(self) -> None:
        self._mcap.flush()
        held, self._held = self._held, []
        for message in sorted(held, key=lambda message: message[0]):
            self._add(*message)
        self._mcap.flush()

    def _add(self, received_ns: int, topic: str, kind: str, data: bytes) -> None:
        if topic not in self._channels:
            self._register(topic, kind)
        self._mcap.add_message(self._channels[topic], received_ns, data, received_ns)
        file = self._files[-1]
        first_ns, last_ns = _bounds(file) if file["message_count"] else (received_ns, received_ns)
        first_ns, last_ns = min(first_ns, received_ns), max(last_ns, received_ns)
        file.update(_span(first_ns, last_ns - first_ns))
        file["message_count"] += 1
        self._topics[topic]["message_count"] += 1

    def _register(self, topic: str, kind: str) -> None:
        definition, _ = typestore().generate_msgdef(kind, ros_version=2)
        schema, digest = self._mcap.register_schema(kind, "ros2msg", definition.encode()), typestore().hash_rihs01(kind)
        about = {"offered_qos_profiles": "", "topic_type_hash": digest}
        self._channels[topic] = self._mcap.register_channel(topic, "cdr", schema, about)
        said = {"name": topic, "type": kind, "serialization_format": "cdr", "type_description_hash": digest}
        self._topics.setdefault(topic, {"topic_metadata": said | {"offered_qos_profiles": []}, "message_count": 0})
        self._described = 0.0

    def _own_metadata(self) -> dict[str, str]:
        return {"format_version": str(FORMAT_VERSION), "settings": json.dumps(self._settings, sort_keys=True)}

    def _describe(self) -> None:
        bounds = [_bounds(file) for file in self._files if file["message_count"]] or [_bounds(self._files[0])]
        said = {
            "version": 9,
            "storage_identifier": "mcap",
            **_span(bounds[0][0], bounds[-1][1] - bounds[0][0]),
            "message_count": sum(file["message_count"] for file in self._files),
            "topics_with_message_count": list(self._topics.values()),
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [file["path"] for file in self._files],
            "files": self._files,
            "custom_data": {f"{METADATA_NAME}_{key}": text for key, text in self._own_metadata().items()},
            "ros_distro": "jazzy",
        }
        with atomic_path(self.folder / _METADATA_FILE) as partial:
            partial.write_text(yaml.dump({_METADATA_KEY: said}, Dumper=yaml.CSafeDumper, sort_keys=False))
        self._described = time.monotonic()


def _span(first_ns: int, duration_ns: int) -> dict[str, Any]:
    return {"starting_time": {"nanoseconds_since_epoch": first_ns}, "duration": {"nanoseconds": duration_ns}}


def _bounds(file: Mapping[str, Any]) -> tuple[int, int]:
    first_ns = file["starting_time"]["nanoseconds_since_epoch"]
    return first_ns, first_ns + file["duration"]["nanoseconds"]


def _sync(descriptor: int) -> None:
    try:
        os.fdatasync(descriptor)
    finally:
        os.close(descriptor)
