"""Opens a version as a `LeRobotDataset`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from lerobot.datasets.lerobot_dataset import LeRobotDataset

from .._arguments import integers
from .._errors import ReelhouseError
from ..frames._prepared import Prepared, prepare

if TYPE_CHECKING:
    from .._warehouse import Warehouse

# These would have LeRobot look elsewhere, or write.
_UNFIT = ("root", "revision", "force_cache_sync", "repo_type", "subfolder", "streaming_encoding")


def open_dataset(
    warehouse: "Warehouse", ref: str, *, without: str | Iterable[str] = (), **options: Any
) -> LeRobotDataset:
    """`options` are those of `LeRobotDataset`. Its `revision` is the version's id."""
    for name in _UNFIT:
        if options.pop(name, None):
            message = f"a dataset in a warehouse takes no {name}"
            raise ReelhouseError("OPTION_INVALID", message, "the ref alone says what is read")
    if isinstance(episodes := options.get("episodes"), str):
        message = f"episodes must be numbers, not the text {episodes!r}"
        raise ReelhouseError("OPTION_INVALID", message, "give a list, such as [0, 2, 3]")
    if episodes is not None:
        options["episodes"] = integers(episodes)
    prepared = Prepared(prepare(warehouse, ref, without))
    options.setdefault("repo_id", f"reelhouse/{prepared.dataset}")
    return LeRobotDataset(root=prepared.folder, revision=prepared.version_id, **options)
