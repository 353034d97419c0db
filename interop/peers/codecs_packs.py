"""Reads `.video` and `.blob` files with pypaimon, and writes their rows again with it."""

import json
import sys
from pathlib import Path
from typing import TypedDict

from pypaimon.common.delta_varint_compressor import DeltaVarintCompressor
from pypaimon.filesystem.local_file_io import LocalFileIO
from pypaimon.read.reader.format_blob_reader import BlobRecordIterator, FormatBlobReader
from pypaimon.read.reader.video_format_reader import VideoFileMeta, VideoFrameRecordIterator
from pypaimon.schema.data_types import ArrayType, AtomicType, DataField
from pypaimon.table.row.blob import Blob, BlobRef
from pypaimon.table.row.generic_row import GenericRow
from pypaimon.table.row.video_keyframe_index import VideoKeyframeIndex
from pypaimon.write.blob_format_writer import BlobFormatWriter
from pypaimon.write.video_format_writer import VideoFormatWriter

SCALAR = DataField(0, "value", AtomicType("BLOB"))
ARRAY = DataField(0, "value", ArrayType(True, AtomicType("BLOB")))
FILES = LocalFileIO()


class BlobFile(TypedDict):
    path: str
    array: bool


class Request(TypedDict):
    packs: list[str]
    blobs: list[BlobFile]
    lists: list[list[str]]


def rewrite(writer: BlobFormatWriter, rows: list[GenericRow]) -> None:
    for row in rows:
        writer.add_element(row)
    writer.close()


def describe_frame(value: Blob | None) -> object:
    if not isinstance(value, BlobRef):
        return None if value is None else "placeholder"
    frame = value.to_descriptor()
    video = value.to_data()
    index = None
    if block := frame.keyframe_index_descriptor:
        stored = Blob.from_descriptor(value.uri_reader, block).to_data()
        decoded = VideoKeyframeIndex.deserialize(stored, len(video))
        index = {"ranges": decoded.metadata_ranges, "keyframes": decoded.keyframes}
    return {
        "video": video.hex(),
        "frame": frame.frame_index,
        "index": index,
        "descriptor": frame.serialize().hex(),
    }


def exchange_pack(path: str) -> object:
    try:
        with Path(path).open("rb") as stream:
            meta = VideoFileMeta(stream, Path(path).stat().st_size)
    except OSError:
        return "refused"
    rows = list(VideoFrameRecordIterator(FILES, path, meta, SCALAR))
    with Path(f"{path}.theirs").open("wb") as stream:
        rewrite(VideoFormatWriter(stream), rows)
    return [describe_frame(row.values[0]) for row in rows]


def describe_blob(value: object) -> object:
    if value is Blob.PLACE_HOLDER or value is Blob.ARRAY_PLACE_HOLDER:
        return "placeholder"
    if isinstance(value, list):
        return [describe_blob(element) for element in value]
    return value.to_data().hex() if isinstance(value, Blob) else None


def exchange_blobs(path: str, array: bool) -> object:
    field = ARRAY if array else SCALAR
    index = FormatBlobReader(FILES, path, [field.name], [field], None, False)
    with Path(path).open("rb") as stream:
        rows = list(
            BlobRecordIterator(FILES, path, index.blob_lengths, index.blob_offsets, field, stream)
        )
    index.close()
    with Path(f"{path}.theirs").open("wb") as stream:
        rewrite(BlobFormatWriter(stream), rows)
    return [describe_blob(row.values[0]) for row in rows]


def main() -> None:
    request: Request = json.load(sys.stdin)
    lists = [[int(value) for value in values] for values in request["lists"]]
    reply = {
        "packs": [exchange_pack(path) for path in request["packs"]],
        "blobs": [exchange_blobs(**file) for file in request["blobs"]],
        "lists": [DeltaVarintCompressor.compress(values).hex() for values in lists],
    }
    json.dump(reply, sys.stdout)


if __name__ == "__main__":
    main()
