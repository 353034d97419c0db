"""How the Paimon peers hand rows back: as JSON values, or as an Arrow file."""

import datetime
import decimal
import functools
import hashlib
import json
import math
import re
import struct
from collections.abc import Callable, Iterable
from typing import TypeVar

import pyarrow as pa

Job = TypeVar("Job")
Reply = dict[str, object]

FRAME_TAG = b"\x01MRFOEDIV"
BLOB_TAG = b"\x02CSEDBOLB"


@functools.cache
def digest(path: str, offset: int, length: int) -> str:
    with open(path, "rb") as file:
        file.seek(offset)
        return hashlib.sha256(file.read(length)).hexdigest()


def descriptor(value: bytes) -> Reply:
    """Where a descriptor points, and the SHA-256 of the bytes there if they are in a local file."""
    (size,) = struct.unpack_from("<i", value, 9)
    uri = re.sub(r"^file:(//)?", "", value[13 : 13 + size].decode())
    offset, length = struct.unpack_from("<qq", value, 13 + size)
    sha256 = digest(uri, offset, length) if uri.startswith("/") else None
    place: Reply = {"uri": uri, "offset": offset, "length": length, "sha256": sha256}
    if value.startswith(FRAME_TAG):
        (place["frame"],) = struct.unpack_from("<q", value, 29 + size)
    return place


def plain(value: object) -> object:
    """Descriptors become objects, other bytes hex, and what JSON would round becomes text."""
    if isinstance(value, bytes | bytearray):
        data = bytes(value)
        return descriptor(data) if data.startswith((FRAME_TAG, BLOB_TAG)) else data.hex()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    inexact = isinstance(value, int) and abs(value) >= 2**53
    special = isinstance(value, float) and not math.isfinite(value)
    return str(value) if inexact or special or isinstance(value, decimal.Decimal) else value


def reply_with(table: pa.Table, output: str | None) -> Reply:
    if output is None:
        return {"rows": plain(table.to_pylist())}
    with pa.ipc.new_file(output, table.schema) as writer:
        writer.write_table(table)
    return {"count": table.num_rows}


def answer(jobs: Iterable[Job], run: Callable[[Job], Reply]) -> None:
    """Prints one reply per job. A job that fails gets `{"error": …}`, and the rest still run."""
    replies: list[Reply] = []
    for job in jobs:
        try:
            replies.append(run(job))
        except Exception as error:
            replies.append({"error": f"{type(error).__name__}: {str(error)[:1500]}"})
    print("\n" + json.dumps(replies))
