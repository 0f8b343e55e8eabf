"""The pixels of an image message, live or from a bag, and of an image file."""

import io
from typing import Any

import cv2
import numpy as np
from PIL import Image
from rosbags.image import ImageError
from rosbags.image.image import convert_color, to_cvtype

from biotuch_core.errors import BioTuchError
from biotuch_core.records import MOST_IMAGE_PIXELS, Array

JPEG_FORMAT = "bgr8; jpeg compressed bgr8"
"""What a `CompressedImage` says of the bytes from `jpeg_of`."""
_PLANAR = ("nv12", "nv21")
"""These have half as many rows again, of colour, under the brightness."""


def rgb_of(message: Any) -> Array:
    """(height, width, 3) uint8, from an `Image` or a `CompressedImage`."""
    if not hasattr(message, "encoding"):
        return decoded_rgb(bytes(message.data))
    try:
        rgb = convert_color(_stored_pixels(message), message.encoding, "rgb8")
    except (ImageError, cv2.error, ValueError, TypeError) as error:
        raise BioTuchError(" ".join(str(error).split())) from None
    if not rgb.size or rgb.shape[2:] != (3,):
        raise BioTuchError(f"it is empty, or '{message.encoding}' is not a picture")
    return np.ascontiguousarray(rgb)


def decoded_rgb(data: bytes) -> Array:
    """The same from a file's bytes. Its size is checked first, since a small file can unpack to gigabytes."""
    try:
        width, height = Image.open(io.BytesIO(data)).size
    except Image.DecompressionBombError:
        width = height = MOST_IMAGE_PIXELS
    except (OSError, ValueError):
        raise BioTuchError("it is damaged, or not JPEG or PNG") from None
    if width * height > MOST_IMAGE_PIXELS:
        raise BioTuchError(f"it is past the limit of {MOST_IMAGE_PIXELS:,} pixels")
    bgr = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    if bgr is None:
        raise BioTuchError("it is damaged, or not JPEG or PNG")
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def jpeg_of(rgb: Array, quality: int) -> bytes:
    _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), (cv2.IMWRITE_JPEG_QUALITY, quality))
    return jpeg.tobytes()


def _stored_pixels(message: Any) -> Array:
    """In this machine's byte order, without the padding at the end of each row."""
    _, _, kind, channels = to_cvtype(message.encoding)
    stored = np.dtype(kind).newbyteorder(">" if message.is_bigendian else "<")
    height = message.height * 3 // 2 if message.encoding in _PLANAR else message.height
    rows = np.frombuffer(message.data, np.uint8, height * message.step).reshape(height, message.step)
    values = rows[:, : message.width * channels * stored.itemsize].view(stored)
    return np.asarray(values.reshape(height, message.width, channels), kind)
