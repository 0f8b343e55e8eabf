"""What an input holds, whatever its format."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from biotuch_core.records import Array, BodyEstimate, Camera, Contact, Frame, Prompt
from biotuch_core.signals import ContactTrack, Signal


@dataclass
class Source:
    """Everything in it is stamped on one clock: a video's from its first frame, a bag's as it was recorded."""

    estimates: Callable[[], list[BodyEstimate]] | None = None
    """Reads one estimate a frame, with rising stamps. Without it, the estimator runs on `frames`."""
    everybody: list[Callable[[], list[BodyEstimate]]] = field(default_factory=list)
    """Filled in by `estimates` unless the user has named a person: each reads one person's, and their expressions."""
    frames: Callable[[], Iterator[Frame]] | None = None
    """Reads the images from the start, with the same stamps as their estimates."""
    frame_number: Callable[[int], int] | None = None
    """From a stamp to the number that the frame has in file names and contact lists. Without it, they count from 0."""
    fps: float = 0.0
    """The rate that its frames were given or have; 0 to measure it from their stamps."""
    camera: Camera | None = None
    camera_at: Callable[[int], Camera] | None = None
    """By stamp, in place of `camera`, where it may change."""
    needs_root: bool = False
    """The estimates' roots may be missing or in any convention, so they must be checked against the keypoints."""
    places_bodies: bool = False
    """The estimates stand at least roughly where the images show their person."""
    lacks_fingers: bool = False
    """The estimator has none, so they are taken from `frames` if there are any."""
    needs_smplx: bool = False
    """The estimates are for the licensed SMPL-X model, and mean nothing on the open body."""
    expressions: dict[int, Array] = field(default_factory=dict)
    """By stamp, filled in as the estimates are read. They are passed on untouched."""
    signal: Callable[[], Signal] | None = None
    track: ContactTrack | None = None
    """Contacts that were recorded without their signal."""
    live_contacts: dict[int, Contact] = field(default_factory=dict)
    """By the estimate's stamp, the state that the live refiner paired it with."""
    live_settings: dict[str, Any] = field(default_factory=dict)
    """The live graph's settings by name, such as the refiner's and `camera_offset_s`."""
    notes: list[tuple[int, str]] = field(default_factory=list)
    """The operator's, with their stamps."""
    prompts: list[Prompt] = field(default_factory=list)
    """What the participant was asked to do, by rising stamp."""
    simulated: bool = False
    guessed: bool = False
    """Whether `track` and `live_contacts` are guesses from the video, with no sensor behind them."""
