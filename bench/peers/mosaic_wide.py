"""Times the Rust Mosaic library and pyarrow's Parquet, on one thread, on a Mosaic file's table."""

import io
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypedDict

import mosaic
import pyarrow as pa
import pyarrow.parquet as pq
from timing import median_ms

Write = Callable[[pa.Table], bytes]
Read = Callable[[bytes, list[str] | None], pa.Table]


class Request(TypedDict):
    path: str
    one: list[str]
    ten: list[str]
    repeats: dict[str, int]


def write_mosaic(table: pa.Table) -> bytes:
    stream = io.BytesIO()
    mosaic.write_table(table, stream)
    return stream.getvalue()


def read_mosaic(file: bytes, columns: list[str] | None) -> pa.Table:
    return mosaic.read_table(lambda offset, size: file[offset : offset + size], len(file), columns)


def write_parquet(table: pa.Table) -> bytes:
    stream = io.BytesIO()
    pq.write_table(table, stream, compression="zstd", compression_level=1)
    return stream.getvalue()


def read_parquet(file: bytes, columns: list[str] | None) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(file)).read(columns, use_threads=False)


def measure(request: Request, table: pa.Table, write: Write, read: Read) -> dict[str, object]:
    file = write(table)
    repeats = request["repeats"]
    return {
        "bytes": len(file),
        "write": median_ms(repeats["write"], lambda: write(table)),
        "one": median_ms(repeats["one"], lambda: read(file, request["one"])),
        "ten": median_ms(repeats["ten"], lambda: read(file, request["ten"])),
        "all": median_ms(repeats["all"], lambda: read(file, None)),
    }


def main() -> None:
    request: Request = json.load(sys.stdin)
    pa.set_cpu_count(1)
    table = read_mosaic(Path(request["path"]).read_bytes(), None)
    reply = {
        "mosaic": measure(request, table, write_mosaic, read_mosaic),
        "parquet": measure(request, table, write_parquet, read_parquet),
    }
    json.dump(reply, sys.stdout)


if __name__ == "__main__":
    main()
