"""The folder that `reelhouse prepare` makes of a version."""

import json
import mmap
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from ._failure import ReadError

if TYPE_CHECKING:
    from .._warehouse import Warehouse

Array = npt.NDArray[Any]
Rows = npt.NDArray[np.int64]

_FORMAT = 1


def prepare(warehouse: "Warehouse", ref: str, without: str | Iterable[str]) -> Path:
    """Resolves the ref, once, and returns its version's folder."""
    names = [without] if isinstance(without, str) else list(without)
    return Path(warehouse._run("prepare", ref, without=names)["folder"])


class Prepared:
    """Its arrays are mapped, so processes share them, and it is pickled as its path."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).absolute()
        hint = "open the dataset again, or run `reelhouse prepare`"
        try:
            manifest = json.loads((self.folder / "reader.json").read_bytes())
            with open(self.folder / "arrays.bin", "rb") as file:
                mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        except (OSError, ValueError) as error:
            message = "the prepared folder is gone or damaged"
            raise ReadError("PREPARED_UNREADABLE", message, hint, str(self.folder)) from error
        if manifest["format"] != _FORMAT:
            message = "another release of Reelhouse prepared this folder"
            raise ReadError("PREPARED_UNREADABLE", message, hint, str(self.folder))

        def array(place: dict[str, Any]) -> Array:
            return np.ndarray(place["shape"], place["dtype"], mapped, place["offset"])

        self.warehouse: str = manifest["warehouse"]
        self.dataset: str = manifest["dataset"]
        self.version_id: str = manifest["version_id"]
        self.episode_ends = array(manifest["episode_ends"])
        self.row_count = int(self.episode_ends[-1]) if len(self.episode_ends) else 0
        self.numbers = {place["name"]: array(place) for place in manifest["numbers"]}
        cameras = manifest["cameras"]
        self.kinds: dict[str, str] = {camera["name"]: camera["kind"] for camera in cameras}
        self.row_packets = {camera["name"]: array(camera["packets"]) for camera in cameras}
        self.decoders: list[dict[str, Any]] = manifest["decoders"]
        self.packets = array(manifest["packets"])
        self.files = array(manifest["files"])
        self.paths = array(manifest["paths"])
        self.crcs = array(manifest["crcs"])

    def __reduce__(self) -> tuple[type["Prepared"], tuple[Path]]:
        return Prepared, (self.folder,)
