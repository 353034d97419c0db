"""Judges Mosaic files with the Rust library, and writes its own from the same inputs.

For each case, `<path>.arrow` holds the input and `<path>.ours` the file to judge. The library's
file goes to `<path>.theirs`. The reply has one list of complaints per case.
"""

import json
import sys
from pathlib import Path
from typing import TypedDict

import mosaic
import pyarrow as pa


class Options(TypedDict):
    compression: str
    zstdLevel: int
    numBuckets: int
    rowGroupMaxSize: int
    maxDictEntries: int
    maxDictTotalBytes: int
    pageSizeThreshold: int
    statsColumns: list[str]


class Case(TypedDict):
    path: str
    options: Options


def exact(array: pa.Array) -> list[object]:
    """Python values that are equal only if the bits are, which NaNs and timestamps need."""
    kind = array.type
    if pa.types.is_list(kind) or pa.types.is_map(kind):
        children = array.values.flatten() if pa.types.is_map(kind) else [array.values]
        items = list(zip(*map(exact, children), strict=True))
        offsets = array.offsets.to_pylist()
        valid = array.is_valid().to_pylist()
        return [items[offsets[i] : offsets[i + 1]] if valid[i] else None for i in range(len(array))]
    if pa.types.is_boolean(kind) or pa.types.is_string(kind) or pa.types.is_binary(kind):
        return list(array.to_pylist())
    return list(array.view(pa.binary(kind.bit_width // 8)).to_pylist())


def values(table: pa.Table, name: str) -> list[object]:
    return [value for chunk in table[name].chunks for value in exact(chunk)]


def judge(file: bytes, expected: pa.Table) -> list[str]:
    def read(columns: list[str] | None) -> pa.Table:
        return mosaic.read_table(lambda at, size: file[at : at + size], len(file), columns)

    table = read(None)
    if not table.schema.equals(expected.schema):
        return [f"the schema is {table.schema}, not {expected.schema}"]
    names = expected.column_names
    complaints = [f"{n} differs" for n in names if values(table, n) != values(expected, n)]
    if values(read(names[-1:]), names[-1]) != values(expected, names[-1]):
        complaints.append(f"{names[-1]} differs when read alone")
    return complaints


def write(path: Path, schema: pa.Schema, batches: list[pa.RecordBatch], options: Options) -> None:
    settings = mosaic.WriterOptions(
        compression=["none", "zstd"].index(options["compression"]),
        zstd_level=options["zstdLevel"],
        num_buckets=options["numBuckets"],
        row_group_max_size=options["rowGroupMaxSize"],
        max_dict_total_bytes=options["maxDictTotalBytes"],
        max_dict_entries=options["maxDictEntries"],
        stats_columns=options["statsColumns"],
        page_size_threshold=options["pageSizeThreshold"],
    )
    with path.open("wb") as stream, mosaic.MosaicWriter(stream, schema, settings) as writer:
        for batch in batches:
            # The library needs decimals on 16-byte boundaries, and IPC promises only 8.
            aligned = [pa.concat_arrays([column]) for column in batch.columns]
            writer.write(pa.RecordBatch.from_arrays(aligned, schema=schema))


def exchange(case: Case) -> list[str]:
    path = Path(case["path"])
    stream = pa.ipc.open_stream(path.with_suffix(".arrow").read_bytes())
    batches = list(stream)
    write(path.with_suffix(".theirs"), stream.schema, batches, case["options"])
    expected = pa.Table.from_batches(batches, stream.schema)
    try:
        return judge(path.with_suffix(".ours").read_bytes(), expected)
    except RuntimeError as error:
        return [str(error)]


def main() -> None:
    cases: list[Case] = json.load(sys.stdin)
    print(json.dumps([exchange(case) for case in cases]))


if __name__ == "__main__":
    main()
