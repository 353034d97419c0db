"""Times pypaimon, with its default threads, as it plans and streams some columns of a table."""

import json
import sys
from typing import TypedDict

import pyarrow.compute as pc
from pypaimon import CatalogFactory
from timing import median_ms


class Request(TypedDict):
    warehouse: str
    table: str
    columns: list[str]
    repeats: int


def main() -> None:
    request: Request = json.load(sys.stdin)
    table = CatalogFactory.create({"warehouse": request["warehouse"]}).get_table(request["table"])
    seen: dict[str, int] = {}

    def scan() -> None:
        builder = table.new_read_builder().with_projection(request["columns"])
        seen.update(rows=0, sum=0)
        for batch in builder.new_read().to_arrow_batch_reader(builder.new_scan().plan().splits()):
            seen["rows"] += batch.num_rows
            seen["sum"] += pc.sum(batch["index"]).as_py()

    times = median_ms(request["repeats"], scan)
    json.dump({**times, **seen}, sys.stdout)


if __name__ == "__main__":
    main()
