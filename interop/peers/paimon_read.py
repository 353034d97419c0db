"""Reads tables with pypaimon.

The request is `{"warehouse": …, "reads": [Read, …]}`. The reply has, for each read, `{"rows": […]}`
(see table_replies.py), or `{"count": n}` if it names an `output`, or `{"error": …}`.
"""

import json
import sys
from typing import NotRequired, TypedDict

from pypaimon import CatalogFactory
from table_replies import Reply, answer, reply_with


class Read(TypedDict):
    table: str
    """`name` in the database `default`, or `database.name`."""
    warehouse: NotRequired[str]
    tag: NotRequired[str]
    snapshot: NotRequired[int]
    columns: NotRequired[list[str]]
    equal: NotRequired[dict[str, object]]
    """Keeps the rows in which these columns have these values."""
    options: NotRequired[dict[str, str]]
    output: NotRequired[str]
    """The path of an Arrow IPC file to write the rows to."""


class Request(TypedDict):
    warehouse: str
    catalog: NotRequired[dict[str, str]]
    reads: list[Read]


def run(request: Request, read: Read) -> Reply:
    warehouse = read.get("warehouse") or request["warehouse"]
    catalog = CatalogFactory.create({"warehouse": warehouse, **request.get("catalog", {})})
    name = read["table"]
    table = catalog.get_table(name if "." in name else f"default.{name}")
    options = dict(read.get("options", {}))
    if "tag" in read:
        options["scan.tag-name"] = read["tag"]
    if "snapshot" in read:
        options["scan.snapshot-id"] = str(read["snapshot"])
    builder = (table.copy(options) if options else table).new_read_builder()
    if read.get("equal"):
        predicates = builder.new_predicate_builder()
        tests = [predicates.equal(column, value) for column, value in read["equal"].items()]
        builder = builder.with_filter(predicates.and_predicates(tests))
    if "columns" in read:
        builder = builder.with_projection(read["columns"])
    rows = builder.new_read().to_arrow(builder.new_scan().plan().splits())
    return reply_with(rows, read.get("output"))


def main() -> None:
    request: Request = json.load(sys.stdin)
    answer(request["reads"], lambda read: run(request, read))


if __name__ == "__main__":
    main()
