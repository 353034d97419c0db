"""Registers Reelhouse with LeRobot as a storage format.

`lerobot-train --dataset.discover_packages_path=reelhouse.lerobot` imports this package.
"""

from .._errors import ReelhouseError

try:
    from lerobot.datasets.storage import register_dataset_reader
except ImportError as error:
    raise ReelhouseError(
        "LEROBOT_MISSING",
        f"reading in place needs LeRobot 0.7.1 or later, with its dataset extra: {error}",
        "run `pip install -U 'lerobot[dataset]'`, or give an older LeRobot a `checkout`",
    ) from error

from ._dataset import open_dataset

register_dataset_reader("reelhouse", f"{__name__}._reader")

__all__ = ["open_dataset"]
