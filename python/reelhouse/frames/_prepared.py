"""The folder that `reelhouse prepare` makes of a version."""

import json
import mmap
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from .._errors import ReelhouseError
from ._failure import ReadError
from ._ranks import agreed_version, other_version

if TYPE_CHECKING:
    from .._warehouse import Warehouse

Array = npt.NDArray[Any]
Rows = npt.NDArray[np.int64]

_FORMAT = 1


def prepare(warehouse: "Warehouse", ref: str, without: str | Iterable[str]) -> Path:
    """Resolves the ref, once for all ranks, and returns its version's folder."""
    names = [without] if isinstance(without, str) else list(without)

    def resolve() -> str:
        return str(warehouse._run("prepare", ref, without=names)["version_id"])

    agreed = agreed_version(warehouse.location, ref, resolve)
    if agreed is None:
        return warehouse.prepare(ref, without=names)
    try:
        return warehouse.prepare(f"{ref.partition('@')[0]}@{agreed}", without=names)
    except ReelhouseError as error:
        if error.code == "VERSION_NOT_FOUND":
            raise other_version(agreed) from error
        raise


class Prepared:
    """Its arrays are mapped, so processes share them, and it is pickled as its path."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).absolute()
        hint = "open the dataset again, or run `reelhouse prepare`"
        try:
            manifest = json.loads((self.folder / "reader.json").read_bytes())
            with open(self.folder / "arrays.bin", "rb") as file:
                mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            # Mapped now, so that a run outlives its folder.
            others = self.folder / "columns.arrow"
            self.other_columns = pa.memory_map(str(others)) if others.exists() else None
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
