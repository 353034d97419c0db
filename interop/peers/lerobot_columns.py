"""Compares the Parquet files of exports with their sources', in pyarrow.

Reads a JSON list of [source, export] from stdin, and prints a list of faults for each.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

FOOTER_KEYS = {"data/*/*.parquet": b"huggingface", "meta/tasks.parquet": b"pandas"}


def rows(folder: Path) -> pa.Table:
    files = sorted(folder.glob("data/*/*.parquet"))
    return pa.concat_tables([pq.read_table(file).replace_schema_metadata() for file in files])


def faults(source: Path, export: Path) -> Iterator[str]:
    before, after = rows(source), rows(export)
    if before.column_names != after.column_names:
        yield f"the columns are {after.column_names}, and were {before.column_names}"
        return
    for name in before.column_names:
        if before[name].type != after[name].type:
            yield f"{name} is {after[name].type}, and was {before[name].type}"
        # As text, since NaN equals nothing.
        if repr(before[name].to_pylist()) != repr(after[name].to_pylist()):
            yield f"{name} has other values"
    for pattern, key in FOOTER_KEYS.items():
        for file in export.glob(pattern):
            if key not in (pq.read_schema(file).metadata or {}):
                yield f"{file.relative_to(export)} lacks the footer key {key.decode()}"


if __name__ == "__main__":
    pairs: list[tuple[str, str]] = json.load(sys.stdin)
    print(json.dumps([list(faults(Path(source), Path(export))) for source, export in pairs]))
