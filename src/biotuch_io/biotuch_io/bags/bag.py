"""A rosbag2 bag, ours or from `ros2 bag record`, read without ROS. Only its data files are needed."""

import functools
import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import zstandard
from biotuch_core.camera_info import is_rectified
from biotuch_core.errors import BioTuchError
from biotuch_core.messages import DEFINITIONS

from biotuch_io.bags import migration
from biotuch_io.bags.bag_storage import McapFile, SqliteFile, Stored

FORMAT_VERSION = 2
LOST_MESSAGES = "lost_messages"
"""The setting under which our recorder counts the messages that did not reach the bag."""
RAW_IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
IMPEDANCE = "biotuch_msgs/msg/ImpedanceBlock"
CONTACT = "biotuch_msgs/msg/ContactState"
ESTIMATE = "biotuch_msgs/msg/BodyEstimate"
REFINED = "biotuch_msgs/msg/RefinedBody"
NOTE = "biotuch_msgs/msg/Note"
PROMPT = "biotuch_msgs/msg/Prompt"
_DATA_FILE = re.compile(r"(?P<name>[^.].*?)(_(?P<number>\d+))?\.(?P<storage>mcap|db3)(\.zstd)?", re.IGNORECASE)


@functools.cache
def typestore() -> Any:
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore  # slow to load

    store = get_typestore(Stores.ROS2_JAZZY)
    for path in DEFINITIONS.glob("*.msg"):
        store.register(get_types_from_msg(path.read_text(), f"biotuch_msgs/msg/{path.stem}"))
    for kind, definition in migration.FORMAT_1.items():
        store.register(get_types_from_msg(definition, migration.format_1_name(kind)))
    return store


def is_bag(path: Path) -> bool:
    return any(_DATA_FILE.fullmatch(file.name) for file in (path.iterdir() if path.is_dir() else [path]))


class Bag:
    """`topics` maps each of the types above that the bag holds to the one topic of it that is ours.

    Where several could be, those that begin with one of `prefixes` (separated by commas) are.
    """

    def __init__(self, path: Path, prefixes: str = "") -> None:
        self.path = path
        files = [(file, file.contents()) for file in _data_files(path)]
        self._files = [(file, contents.last_ns) for file, contents in files]
        self._counts = sum((contents.counts for _, contents in files), Counter[str]())
        self._types = {
            topic: kind for _, contents in files for topic, kind in contents.types.items() if self._counts[topic]
        }
        self.last_ns = max(last_ns for _, last_ns in self._files)
        """When the last message was received."""
        self.settings = self._settings({key: text for _, contents in files for key, text in contents.metadata.items()})
        """The recording graph's, by name; empty for the bags of other recorders."""
        self.topics = self._chosen(tuple(filter(None, map(str.strip, prefixes.split(",")))))
        if not self.topics.keys() & {RAW_IMAGE, COMPRESSED_IMAGE, ESTIMATE, IMPEDANCE}:
            held = f"only {', '.join(sorted(self._types))}" if self._types else "no messages"
            raise BioTuchError(f"'{path}' holds no images, estimates or impedance: it has {held}")

    @property
    def image_type(self) -> str | None:
        return next((kind for kind in (RAW_IMAGE, COMPRESSED_IMAGE) if kind in self.topics), None)

    @property
    def is_rectified(self) -> bool:
        return self.image_type is not None and is_rectified(self.topics[self.image_type])

    @property
    def is_simulated(self) -> bool:
        firsts = (next(self.messages(kind), None) for kind in (ESTIMATE, IMPEDANCE, CONTACT))
        return bool(self.settings.get("simulated")) or any(first and first.simulated for first in firsts)

    def serialized(self, kinds: Collection[str], from_ns: int = 0) -> Iterator[tuple[str, Stored]]:
        """The type and CDR bytes of each message of those types, in the order in which they were received."""
        wanted = {self.topics[kind]: kind for kind in kinds if kind in self.topics}
        for file, last_ns in self._files if wanted else ():
            for stored in file.read(wanted, from_ns) if last_ns >= from_ns else ():
                if stored.data.startswith(zstandard.FRAME_HEADER):  # from --compression-mode message
                    stored = stored._replace(data=self._decompressed(stored))
                yield wanted[stored.topic], stored

    def messages(self, kind: str) -> Iterator[Any]:
        return (self.parsed(kind, stored) for _, stored in self.serialized([kind]))

    def parsed(self, kind: str, stored: Stored) -> Any:
        """The message as it is defined today, whichever format it was stored in."""
        message = _deserialized(stored.data, kind) or _migrated(stored.data, kind)
        if message is None:
            raise BioTuchError(f"'{self.path}': {stored.topic} holds a message that is not a {kind}")
        return message

    def _decompressed(self, stored: Stored) -> bytes:
        try:
            return zstandard.ZstdDecompressor().decompressobj().decompress(stored.data)
        except zstandard.ZstdError as error:
            raise BioTuchError(f"'{self.path}': a message on {stored.topic} cannot be unpacked: {error}") from None

    def _settings(self, metadata: dict[str, str]) -> dict[str, Any]:
        try:
            version, settings = int(metadata.get("format_version", 1)), dict(json.loads(metadata.get("settings", "{}")))
        except (ValueError, TypeError):
            raise BioTuchError(f"the settings in '{self.path}' are damaged") from None
        if version > FORMAT_VERSION:
            raise BioTuchError(f"'{self.path}' is in format {version}, from a later BioTUCH: upgrade this one")
        return settings

    def _chosen(self, prefixes: tuple[str, ...]) -> dict[str, str]:
        for prefix in prefixes:
            if not any(topic.startswith(prefix) for topic in self._types):
                raise BioTuchError(f"no topic in '{self.path}' begins with '{prefix}': {', '.join(self._types)}")
        chosen: dict[str, str] = {}
        for kind in (IMPEDANCE, ESTIMATE, CONTACT, REFINED, NOTE, PROMPT):
            if found := _preferred(self._of_type(kind), prefixes):
                chosen[kind] = self._only(found)
        beside_ours = tuple(f"{_parent(topic)}/image_raw" for topic in chosen.values())
        images = [topic for topic in self._of_type(RAW_IMAGE, COMPRESSED_IMAGE) if "depth" not in topic.lower()]
        if images := _preferred(_preferred(images, prefixes), beside_ours):
            camera = self._only({topic.removesuffix("/compressed") for topic in images})
            fullest = max(sorted(images), key=self._counts.__getitem__)
            chosen[self._types[fullest]] = fullest
            if infos := [topic for topic in self._of_type(CAMERA_INFO) if _parent(topic) == _parent(camera)]:
                chosen[CAMERA_INFO] = min(infos)
        return chosen

    def _of_type(self, *kinds: str) -> list[str]:
        return [topic for topic, kind in self._types.items() if kind in kinds]

    def _only(self, topics: Collection[str]) -> str:
        if len(topics) > 1:
            raise BioTuchError(
                f"'{self.path}' holds {' and '.join(sorted(topics))}: say how the topics that you want begin, "
                "with --topics or topics:="
            )
        return min(topics)


def in_current_format(data: bytes, kind: str) -> bytes:
    """A stored message's CDR bytes, as today's subscribers can read them."""
    is_current = kind not in migration.FORMAT_1 or _deserialized(data, kind) is not None
    message = None if is_current else _migrated(data, kind)
    return data if message is None else bytes(typestore().serialize_cdr(message, kind))


def _migrated(data: bytes, kind: str) -> Any:
    """Today's message for one of format 1 whose definition has changed, or else None.

    The bytes tell the format, since `ros2 bag record` does not store our version.
    """
    old = _deserialized(data, migration.format_1_name(kind)) if kind in migration.FORMAT_1 else None
    return old and migration.from_format_1(old, kind, typestore().types.__getitem__)


def _deserialized(data: bytes, kind: str) -> Any:
    """None unless all of `data` is one such message."""
    from rosbags.serde import SerdeError  # slow to load

    try:
        return typestore().deserialize_cdr(data, kind)
    except (SerdeError, ValueError, IndexError, AssertionError):
        return None


def _preferred(topics: list[str], prefixes: tuple[str, ...]) -> list[str]:
    whole_names = tuple(f"{prefix.rstrip('/')}/" for prefix in prefixes)
    return [topic for topic in topics if f"{topic}/".startswith(whole_names)] or topics


def _parent(topic: str) -> str:
    return topic.rpartition("/")[0]


def _data_files(path: Path) -> list[McapFile | SqliteFile]:
    if not path.exists():
        raise BioTuchError(f"bag '{path}' is not there")
    inside = sorted(path.iterdir()) if path.is_dir() else [path]
    parts = [(match, file) for file in inside if (match := _DATA_FILE.fullmatch(file.name))]
    if not parts:
        raise BioTuchError(f"'{path}' is not a bag: name a folder that holds .mcap or .db3 files, or one such file")
    if len(names := {match["name"] for match, _ in parts}) > 1:
        raise BioTuchError(f"'{path}' holds the files of {len(names)} bags: name each file, or give each a folder")
    # A recorder that died while compressing a file leaves it twice. The plain one sorts first, and is whole.
    numbered = {int(match["number"] or -1): (match["storage"].lower(), file) for match, file in reversed(parts)}
    return [(McapFile if storage == "mcap" else SqliteFile)(file) for _, (storage, file) in sorted(numbered.items())]
