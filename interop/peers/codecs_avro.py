"""Reads Avro files with fastavro, and writes their records again with each codec."""

import json
import sys
from pathlib import Path
from typing import TypedDict

import fastavro


class Request(TypedDict):
    files: list[str]
    codecs: list[str]


def rewrite(path: str, codecs: list[str]) -> int:
    with Path(path).open("rb") as stream:
        reader = fastavro.reader(stream)
        records = list(reader)
    for codec in codecs:
        with Path(f"{path}.{codec}").open("wb") as stream:
            fastavro.writer(stream, reader.writer_schema, records, codec=codec)
    return len(records)


def main() -> None:
    request: Request = json.load(sys.stdin)
    json.dump([rewrite(path, request["codecs"]) for path in request["files"]], sys.stdout)


if __name__ == "__main__":
    main()
