"""Answers a query on a LeRobot folder's own Parquet files, and reads a saved answer."""

import json
import sys

import duckdb
import pyarrow.parquet as pq

TABLES = {
    "frames": "data/*/*.parquet",
    "episodes": "meta/episodes/*/*.parquet",
    "tasks": "meta/tasks.parquet",
}


def main() -> None:
    request: dict[str, str] = json.load(sys.stdin)
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    for name, files in TABLES.items():
        database.read_parquet(f"{request['folder']}/{files}").create_view(name)
    result = database.execute(request["query"])
    names = [column[0] for column in result.description]
    answer = [dict(zip(names, row, strict=True)) for row in result.fetchall()]
    print(json.dumps({"answer": answer, "saved": pq.read_table(request["saved"]).to_pylist()}))


main()
