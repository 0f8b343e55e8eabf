"""Every touch event of a graph, in a file, so that a node which restarts knows what came before."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from rclpy.node import Node
from rclpy.serialization import deserialize_message, serialize_message

from biotuch_core.messages import read_touch_event
from biotuch_core.records import TouchEvent
from biotuch_core.ros.parameters import declare_settings
from biotuch_core.ros.topics import TOUCH
from biotuch_core.settings import JournalWiring


class TouchJournal:
    """The refiner writes it, with a line for each message. A node that runs alone has none."""

    def __init__(self, node: Node) -> None:
        name = declare_settings(node, JournalWiring).touch_file
        self._path = Path(name) if name else None

    def append(self, message: Any, listeners: int) -> None:
        """Note a message, and how many subscriptions it goes to."""
        if self._path:
            with suppress(OSError), self._path.open("a") as file:  # the disk may be full
                file.write(f"\n{serialize_message(message).hex()},{listeners}.")

    def events(self) -> list[TouchEvent]:
        return [read_touch_event(deserialize_message(data, TOUCH.message_class)) for data, _ in self._entries()]

    def last_listeners(self) -> int:
        """How many subscriptions the latest message went to."""
        entries = self._entries()
        return entries[-1][1] if entries else 0

    def _entries(self) -> list[tuple[bytes, int]]:
        """A line without its full stop was cut short, and is left out."""
        lines = self._path.read_text().split() if self._path and self._path.exists() else []
        fields = (line.removesuffix(".").split(",") for line in lines if line.endswith("."))
        return [(bytes.fromhex(data), int(listeners)) for data, listeners in fields]
