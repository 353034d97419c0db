"""Converts an Arrow IPC file to Mosaic, or back, with the Rust library."""

import mmap
import sys
from pathlib import Path

import mosaic
import pyarrow as pa


def main() -> None:
    source, target = map(Path, sys.argv[1:])
    if target.suffix == ".mosaic":
        table = pa.ipc.open_file(pa.memory_map(str(source))).read_all()
        with target.open("wb") as out:
            mosaic.write_table(table, out)
    else:
        with source.open("rb") as stream:
            file = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        table = mosaic.read_table(lambda offset, size: file[offset : offset + size], len(file))
        with pa.ipc.new_file(target, table.schema) as writer:
            writer.write_table(table)


if __name__ == "__main__":
    main()
