"""The video back end whose colours a dataset was asked for."""

import inspect

from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.utils.import_utils import get_safe_default_video_backend

from .._errors import ReelhouseError
from ..frames._cameras import Backend

_BACKENDS: dict[str, Backend] = {"torchcodec": "torchcodec", "pyav": "pyav", "video_reader": "pyav"}


def chosen_backend() -> Backend:
    """LeRobot tells only its own reader, so this asks the dataset that is making ours."""
    frame = inspect.currentframe()
    while frame and frame.f_code is not LeRobotDataset.__init__.__code__:
        frame = frame.f_back
    name = (frame and frame.f_locals.get("video_backend")) or get_safe_default_video_backend()
    if name not in _BACKENDS:
        message = f"{name!r} is no video back end"
        raise ReelhouseError("OPTION_INVALID", message, "use torchcodec or pyav")
    return _BACKENDS[name]
