"""Ranges of the warehouse's files, in whole blocks that are checked against their CRCs."""

import os
import sys
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Protocol

from ._failure import ReadError, damaged, missing
from ._prepared import Prepared

# A longer read would keep the decoder waiting, and its neighbours from sharing the link.
_LONGEST_JOIN = 2 << 20


@dataclass(slots=True, eq=False)
class StoredFile:
    path: str
    uri: str
    size: int
    block_size: int
    first_crc: int
    cached_at: int
    digest: int


@dataclass(slots=True)
class Extent:
    """Whole blocks of a file; only the file's last may be short."""

    file: StoredFile
    start: int
    end: int


Pending = Callable[[], bytes]
Check = Callable[[Extent, bytes], bool]


class Source(Protocol):
    # Ranges that lie at most this many bytes apart are read as one.
    gap: int

    def begin(self, extents: Sequence[Extent], is_sound: Check) -> list[Pending]:
        """Starts all the reads. Each gives sound bytes, or raises."""


class Disk:
    """No file stays open between batches, so one that is removed or replaced is noticed."""

    gap = 0

    def begin(self, extents: Sequence[Extent], is_sound: Check) -> list[Pending]:
        reads: list[Pending] = []
        for file, own in groupby(extents, attrgetter("file")):
            try:
                reads += map(ready, self._read(file, list(own), is_sound))
            except (FileNotFoundError, NotADirectoryError):
                raise missing(file.uri) from None
            except OSError as error:
                code = "PERMISSION_DENIED" if isinstance(error, PermissionError) else "READ_FAILED"
                hint = "check the disk and your rights to the warehouse"
                raise ReadError(code, f"cannot read: {error.strerror}", hint, file.uri) from None
        return reads

    def _read(self, file: StoredFile, extents: list[Extent], is_sound: Check) -> list[bytes]:
        descriptor = os.open(file.uri, os.O_RDONLY)
        try:
            ranges = [(extent.start, extent.end - extent.start) for extent in extents]
            if sys.platform == "linux":
                # What is not in memory is then fetched side by side, and nothing beyond it.
                for start, length in ranges:
                    os.posix_fadvise(descriptor, start, length, os.POSIX_FADV_WILLNEED)
            found = [os.pread(descriptor, length, start) for start, length in ranges]
            if os.fstat(descriptor).st_size != file.size or not all(map(is_sound, extents, found)):
                raise damaged(file.uri)
            return found
        finally:
            os.close(descriptor)


def ready(data: bytes) -> Pending:
    return lambda: data


class Blocks:
    """One process's access to the files of a prepared version."""

    def __init__(self, prepared: Prepared) -> None:
        self._prepared = prepared
        self._source: Source = Disk()
        if "://" in prepared.warehouse:
            from ._s3 import Bucket

            self._source = Bucket(prepared)

    def file(self, number: int) -> StoredFile:
        prepared = self._prepared
        path = prepared.paths[number].decode()
        uri = f"{prepared.warehouse.rstrip('/')}/{path}"
        return StoredFile(path, uri, *prepared.files[number].tolist())

    def _is_sound(self, extent: Extent, data: bytes) -> bool:
        size, view = extent.file.block_size, memoryview(data)
        first = extent.file.first_crc + extent.start // size
        found = [zlib.crc32(view[at : at + size]) for at in range(0, len(data), size)]
        whole = len(data) == extent.end - extent.start
        return whole and found == self._prepared.crcs[first : first + len(found)].tolist()

    def begin(self, ranges: Sequence[tuple[int, int, int]]) -> list[tuple[Pending, int]]:
        """Starts to read each (file, start, end).

        Returns, for each, the read that covers it, and the offset at which that read starts.
        """
        extents: list[Extent] = []
        chosen = [0] * len(ranges)
        gap, current = self._source.gap, -1
        for at in sorted(range(len(ranges)), key=ranges.__getitem__):
            number, start, end = ranges[at]
            if number != current:
                current, file, last = number, self.file(number), None
            start -= start % file.block_size
            end = min(file.size, end + -end % file.block_size)
            if last and start <= last.end + gap and end - last.start <= _LONGEST_JOIN:
                last.end = max(last.end, end)
            else:
                last = Extent(file, start, end)
                extents.append(last)
            chosen[at] = len(extents) - 1
        reads = self._source.begin(extents, self._is_sound)
        return [(reads[at], extents[at].start) for at in chosen]
