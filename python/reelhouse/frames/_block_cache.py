"""Blocks that were fetched from S3, kept on disk for all processes."""

import contextlib
import math
import os
import struct
import zlib
from pathlib import Path

from ._blocks import Extent
from ._failure import ReadError

_DEFAULT_GB = "10"
# The start of the file's SHA-256, and the block's offset.
_LABEL = struct.Struct("<QQ")


def _capacity() -> int:
    text = os.environ.get("REELHOUSE_S3_CACHE_GB") or _DEFAULT_GB
    with contextlib.suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return int(float(text) * 1e9)
    message = f"REELHOUSE_S3_CACHE_GB is {text!r}, which is no size"
    raise ReadError("OPTION_INVALID", message, "give a number of gigabytes, or 0 for no cache")


def _folder() -> Path:
    user = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("REELHOUSE_CACHE") or Path(user, "reelhouse"), "s3-blocks")


class BlockCache:
    """One sparse file, used as a ring in which each block has one place.

    It needs no lock, index or eviction. A block that was overwritten has another label, and one
    that is torn or damaged fails its CRC; either is fetched again. A dataset's blocks lie side by
    side, so none displaces another while the dataset fits.
    """

    def __init__(self, dataset: str) -> None:
        self._descriptor = -1
        self._capacity = _capacity()
        self._origin = zlib.crc32(dataset.encode()) * self._capacity >> 32
        if self._capacity == 0:
            return
        # Reads go on without a cache that cannot be written.
        with contextlib.suppress(OSError):
            _folder().mkdir(parents=True, exist_ok=True)
            self._descriptor = os.open(_folder() / "blocks", os.O_RDWR | os.O_CREAT, 0o666)
            if os.fstat(self._descriptor).st_size > self._capacity:
                os.ftruncate(self._descriptor, self._capacity)

    def __del__(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)

    def _places(self, extent: Extent) -> list[tuple[int, bytes, int, int]]:
        """Each block's place in the ring and label, and its start and end in the extent."""
        file, places = extent.file, []
        for start in range(extent.start, extent.end, file.block_size):
            before = file.cached_at + start + start // file.block_size * _LABEL.size
            end = min(start + file.block_size, extent.end)
            place, label = (self._origin + before) % self._capacity, _LABEL.pack(file.digest, start)
            # A block that would pass the ring's end takes the place of its neighbour.
            place = min(place, self._capacity - _LABEL.size - (end - start))
            places.append((place, label, start - extent.start, end - extent.start))
        return places

    def get(self, extent: Extent) -> bytes | None:
        """The bytes under the extent's labels, if it has them all. They are still to be checked."""
        if self._descriptor < 0:
            return None
        blocks = []
        try:
            for place, label, start, end in self._places(extent):
                data = os.pread(self._descriptor, len(label) + end - start, place)
                if not data.startswith(label):
                    return None
                blocks.append(memoryview(data)[len(label) :])
        except OSError:
            return None
        return b"".join(blocks)

    def put(self, extent: Extent, data: bytes) -> None:
        if self._descriptor < 0:
            return
        with contextlib.suppress(OSError):
            for place, label, start, end in self._places(extent):
                os.pwrite(self._descriptor, label + data[start:end], place)
