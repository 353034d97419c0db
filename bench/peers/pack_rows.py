"""Times pypaimon at opening a video pack and resolving every row."""

import hashlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from pypaimon.read.reader.video_format_reader import VideoFileMeta
from pypaimon.table.row.blob import VideoFrameDescriptor
from timing import median_ms


class Request(TypedDict):
    path: str
    repeats: int


def frames(path: str) -> Iterator[tuple[int, ...]]:
    """Uses the index alone, without the row objects that a table scan adds."""
    with Path(path).open("rb") as stream:
        meta = VideoFileMeta(stream, Path(path).stat().st_size)
    return map(meta.frame, range(meta.record_count))


def descriptors(path: str) -> list[bytes]:
    return [VideoFrameDescriptor(path, *frame).serialize() for frame in frames(path)]


def main() -> None:
    request: Request = json.load(sys.stdin)
    path, repeats = request["path"], request["repeats"]
    reply = {
        "resolve": median_ms(repeats, lambda: list(frames(path))),
        "describe": median_ms(repeats, lambda: descriptors(path)),
        "sha256": hashlib.sha256(b"".join(descriptors(path))).hexdigest(),
    }
    json.dump(reply, sys.stdout)


if __name__ == "__main__":
    main()
