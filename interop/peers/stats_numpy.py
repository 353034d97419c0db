"""Makes an episode of every numeric type, with NumPy's statistics and LeRobot's own."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from lerobot.datasets.compute_stats import compute_episode_stats

QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}


def make_columns(rows: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(3)
    columns = {"bool": rng.random(rows) < 0.3}
    for name in ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]:
        limits = np.iinfo(name)
        columns[name] = rng.integers(limits.min, limits.max, (rows, 2), name, endpoint=True)
    for name in ["float16", "float32", "float64"]:
        columns[name] = rng.normal([0, 100, -3], [1, 0.01, 20], (rows, 3)).astype(name)
    columns["constant"] = np.full((rows, 2), 0.1, np.float32)
    columns["matrix"] = rng.exponential(2, (rows, 2, 3)).astype(np.float32)
    columns["gap"] = rng.random((rows, 2))
    columns["gap"][rows // 2, 1] = np.nan
    return columns


def to_arrow(values: np.ndarray) -> pa.Array:
    column = pa.array(values.ravel())
    for size in reversed(values.shape[1:]):
        column = pa.FixedSizeListArray.from_arrays(column, size)
    return column


def describe(values: np.ndarray) -> dict[str, Any]:
    width = values.shape[-1] if values.ndim > 1 else 1
    samples = values.astype(np.float64).reshape(-1, width)
    stats = {name: getattr(samples, name)(axis=0) for name in ["min", "max", "mean", "std"]}
    stats["count"] = np.array([len(values)])
    return stats | {name: np.quantile(samples, q, axis=0) for name, q in QUANTILES.items()}


def as_text(stats: dict[str, dict[str, Any]]) -> str:
    return json.dumps(stats, indent=4, default=np.ndarray.tolist)


def main(request: dict[str, Any]) -> dict[str, Any]:
    columns = make_columns(request["rows"])
    table = pa.table({name: to_arrow(values) for name, values in columns.items()})
    with pa.ipc.new_stream(Path(request["path"]), table.schema) as writer:
        writer.write_table(table, max_chunksize=1000)
    features = {
        name: {"dtype": str(values.dtype), "shape": values.shape[1:] or [1]}
        for name, values in columns.items()
    }
    return {
        "features": features,
        "numpy": as_text({name: describe(values) for name, values in columns.items()}),
        "lerobot": as_text(compute_episode_stats(columns, features)),
    }


if __name__ == "__main__":
    print(json.dumps(main(json.load(sys.stdin))))
