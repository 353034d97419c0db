"""What the user gives reaches the warehouse as it is, and comes back with its type."""

import os
import pickle
import shutil
from datetime import date
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
from reelhouse import Warehouse
from scratch import MONDAY, InScratch

TEXTS = ["--json", "-", "--", "a=b,c", "two\nlines", "'\" $(x) \\", "é🤖", " 7 ", "true"]


class Values(InScratch):
    def setUp(self) -> None:
        super().setUp()
        self.warehouse.import_(Path(shutil.copytree(MONDAY, "--a=b, c")), "d")

    def test_text_stays_text(self) -> None:
        w = self.warehouse
        texts = {f"text_{n}": text for n, text in enumerate([*TEXTS, ""])}
        self.assertEqual(w.label("d", texts, episodes=0, message=TEXTS[0]).message, TEXTS[0])
        self.assertEqual(w.sql("d", "-- one\nfrom episodes").select([*texts]).to_pylist()[0], texts)
        task = " ".join(TEXTS)
        w.relabel("d", task, episodes=[1])
        w.task_rename("d", task, "--dry-run")
        self.assertEqual(w.delete("d", task="--dry-run").total_episodes, 3)
        w.set("d", {"robot_type": "100", "site": "true", "rig": {"arms": [1, 2.5]}})
        info = (w.checkout("d") / "meta" / "info.json").read_text()
        self.assertIn('"site":"true","rig":{"arms":[1,2.5]}', "".join(info.split()))

    def test_labels_keep_their_type(self) -> None:
        w = self.warehouse
        labels = {"a": True, "b": 2**62 + 1, "c": 1.0, "d": "1", "e": 1e-30, "f": -3}
        planned = w.label("d", labels, episodes=[0], dry_run=True).episodes  # type: ignore[arg-type]
        self.assertEqual((planned or [])[0].labels, labels)
        w.label("d", labels, episodes=[0])  # type: ignore[arg-type]
        changes = w.diff("d@1", "d").episodes.changed[0].labels
        self.assertEqual({change.name: change.after for change in changes}, labels)
        queried = w.sql("d", "select a, b, c, d, e, f from episodes").to_pylist()[0]
        shown = (w.show("d", episodes=True).episodes or [])[0].labels
        for found in (queried, shown):
            self.assertEqual(
                {key: repr(found[key]) for key in labels},
                {key: repr(one) for key, one in labels.items()},
            )
        self.refusal("LABEL_TYPE_MISMATCH", lambda: w.label("d", {"d": 1}, episodes=[1]))
        self.refusal("LABEL_VALUE_INVALID", lambda: w.label("d", {"g": float("nan")}, episodes=1))
        self.refusal("OPTION_INVALID", lambda: w.label("d", {"g=h": 1}, episodes=[1]))
        self.refusal("OPTION_INVALID", lambda: w.label("d", {"a": None}))

    def test_episodes_come_from_any_list(self) -> None:
        w = self.warehouse
        column = w.sql("d", "select episode_index from episodes where episode_index % 2 = 1")[0]
        for given in (column, column.to_numpy(), list(column), {1, 3}, iter([1, 3] * 600_000)):
            touched = w.delete("d", episodes=given, dry_run=True).episodes or []
            self.assertEqual([one.episode_index for one in touched], [1, 3])
        self.refusal("NOTHING_SELECTED", lambda: w.export("d", "out", episodes=[]))
        self.assertRaises(TypeError, lambda: w.delete("d", episodes=column.to_numpy() > 1))

    def test_sql_gives_exact_types(self) -> None:
        table = self.warehouse.sql(
            "d",
            """select index, timestamp, action, 9007199254740993 as big, 'nan'::double as nan,
               1.50::decimal(4, 2) as price, date '2020-01-02' as day, {'a': [null, 1]} as nested,
               '\\xFF'::blob as bytes from frames order by index""",
        )
        self.assertEqual(table.schema.types[:2], [pa.int64(), pa.float32()])
        self.assertEqual(table.schema.field("action").type.value_type, pa.float32())
        self.assertEqual(table.num_rows, 281)
        row = list(table.to_pylist()[0].values())[3:]
        wanted = [2**53 + 1, float("nan"), Decimal("1.50"), date(2020, 1, 2), {"a": [None, 1]}]
        self.assertEqual(repr(row), repr([*wanted, b"\xff"]))
        empty = self.warehouse.sql("d", "select index from frames where false")
        self.assertEqual((empty.num_rows, empty.schema.types), (0, [pa.int64()]))

    def test_a_tilde_is_the_home_folder(self) -> None:
        self.set_environment(HOME=str(self.folder / "home"))
        w = self.warehouse
        w.export("d", "~/out")
        self.assertEqual(w.import_(Path("~/out"), "e").total_frames, 281)
        w.convert("~/out/meta/tasks.parquet", "~/tasks.csv")
        w.file_put("e", "tasks.csv", "~/tasks.csv")
        self.assertEqual(sorted(os.listdir("home")), ["out", "tasks.csv"])
        self.assertFalse(Path("~").exists())

    def test_a_warehouse_stays_where_it_was(self) -> None:
        os.chdir(MONDAY)
        copy = pickle.loads(pickle.dumps(self.warehouse))
        log = copy.log("d")
        self.assertEqual(pickle.loads(pickle.dumps(log))[0].total_frames, 281)
        self.assertEqual(Warehouse("s3://bucket/a").location, "s3://bucket/a")
