"""Times pypaimon, with its default threads, as it plans and streams some columns of a table."""

import json
import statistics
import sys
import time
from typing import TypedDict

import pyarrow.compute as pc
from pypaimon import CatalogFactory


class Request(TypedDict):
    warehouse: str
    table: str
    columns: list[str]
    repeats: int


def main() -> None:
    request: Request = json.load(sys.stdin)
    table = CatalogFactory.create({"warehouse": request["warehouse"]}).get_table(request["table"])
    walls, cpus = [], []
    rows = total = 0
    for _ in range(request["repeats"]):
        wall, cpu = time.perf_counter(), time.process_time()
        builder = table.new_read_builder().with_projection(request["columns"])
        rows = total = 0
        for batch in builder.new_read().to_arrow_batch_reader(builder.new_scan().plan().splits()):
            rows += batch.num_rows
            total += pc.sum(batch["index"]).as_py()
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    times = {"ms": 1000 * statistics.median(walls), "cpuMs": 1000 * statistics.median(cpus)}
    json.dump({**times, "rows": rows, "sum": total}, sys.stdout)


if __name__ == "__main__":
    main()
