"""Video files: their frames as a player shows them, and an H.264 writer."""

from biotuch_io.video.reading import Video, read_video
from biotuch_io.video.writing import VideoWriter

__all__ = ["Video", "VideoWriter", "read_video"]
