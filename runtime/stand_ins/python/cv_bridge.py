"""A stand-in for the calls that BioTUCH makes into cv_bridge, for ROS 2 from PyPI, which lacks it."""

import array

import cv2
import numpy as np
from sensor_msgs.msg import Image

# Each encoding's channels, and OpenCV's conversion from it to RGB.
_ENCODINGS = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
    "yuv422": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2RGB_YUY2),
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2RGB),
}


class CvBridgeError(TypeError):
    pass


class CvBridge:
    """Converts to and from rgb8 only."""

    def cv2_to_imgmsg(self, cvim, encoding, header):
        _require_rgb(encoding)
        height, width, channels = cvim.shape
        data = array.array("B")
        data.frombytes(np.ascontiguousarray(cvim).reshape(-1).data)
        return Image(header=header, height=height, width=width, encoding=encoding, step=width * channels, data=data)

    def imgmsg_to_cv2(self, img_msg, desired_encoding):
        _require_rgb(desired_encoding)
        if img_msg.encoding not in _ENCODINGS:
            raise CvBridgeError(f"encoding '{img_msg.encoding}' is not one of {', '.join(_ENCODINGS)}")
        channels, conversion = _ENCODINGS[img_msg.encoding]
        shape, strides = (img_msg.height, img_msg.width, channels), (img_msg.step, channels, 1)
        image = np.ndarray(shape, np.uint8, img_msg.data, strides=strides)
        return image if conversion is None else cv2.cvtColor(image, conversion)


def _require_rgb(encoding):
    if encoding != "rgb8":
        raise NotImplementedError(f"this stand-in for cv_bridge handles rgb8, not {encoding}")
