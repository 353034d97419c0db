"""The features that have a column in a LeRobot folder, as LeRobot's own reader gives them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import datasets
import numpy as np
import pyarrow as pa
import torch
from datasets.table import InMemoryTable, table_cast
from lerobot.datasets.feature_utils import get_hf_features_from_features
from lerobot.datasets.io_utils import hf_transform_to_torch

from ..frames._cameras import Cameras
from ..frames._prepared import Array, Prepared, Rows

_LOADED_AS = {"f": np.float32, "i": np.int64, "u": np.int64, "b": np.bool_}
# In Arrow, unlike NumPy, `float` has 32 bits.
_ALIASES = {"float": "float32"}


class Columns:
    """Numbers are gathered from arrays. The rest is rare, and goes through `datasets`."""

    def __init__(self, prepared: Prepared, cameras: Cameras, features: dict[str, Any]) -> None:
        self._prepared = prepared
        self._cameras = cameras
        self._features = get_hf_features_from_features(features)
        self.names: list[str] = list(self._features)
        declared = {name: features[name]["dtype"] for name in prepared.numbers}
        self._declared = {name: np.dtype(_ALIASES.get(d, d)) for name, d in declared.items()}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_others"}

    @cached_property
    def _others(self) -> pa.Table:
        return pa.ipc.open_file(self._prepared.other_columns).read_all()

    def _is_image(self, name: str) -> bool:
        return name in self._prepared.kinds

    def read(self, name: str, rows: Rows) -> Sequence[Any]:
        """One value for each of a list of rows, or one stack for each of a list of windows."""
        if name in self._declared:
            values = self._prepared.numbers[name].take(rows, axis=0)
            loaded: Array = values.astype(_LOADED_AS[self._declared[name].kind], copy=False)
            return torch.from_numpy(loaded).unbind()
        if rows.ndim == 1:
            return self._decoded(name, rows)
        distinct, positions = np.unique(rows, return_inverse=True)
        decoded = self._decoded(name, distinct)
        places: Array = positions.reshape(rows.shape)
        windows = [[decoded[at] for at in one] for one in places.tolist()]
        return [torch.stack(one) if torch.is_tensor(one[0]) else one for one in windows]

    def _decoded(self, name: str, rows: Rows) -> list[Any]:
        if self._is_image(name):
            cells = [{"bytes": file, "path": None} for file in self._cameras.images(name, rows)]
        else:
            # A `take` would first join all of the column's chunks.
            column = self._others[name]
            chosen = pa.concat_arrays([column.slice(row, 1).chunk(0) for row in rows.tolist()])
            cells = self._cast(name, chosen).to_pylist()
        values: list[Any] = hf_transform_to_torch(self._features.decode_batch({name: cells}))[name]
        return values

    def _cast(self, name: str, values: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
        schema = datasets.Features({name: self._features[name]}).arrow_schema
        return table_cast(pa.table({name: values}), schema)[name]

    def as_hf_dataset(self, rows: Rows | None) -> datasets.Dataset:
        """All or some rows. An image column holds row numbers, which its transform reads."""
        prepared, columns = self._prepared, {}
        for name in self.names:
            if name in self._declared:
                values = prepared.numbers[name] if rows is None else prepared.numbers[name][rows]
                lists = _as_lists(values.astype(self._declared[name], copy=False))
                columns[name] = self._cast(name, lists)
            elif self._is_image(name):
                columns[name] = pa.array(np.arange(prepared.row_count) if rows is None else rows)
            else:
                column = self._others[name]
                columns[name] = self._cast(name, column if rows is None else column.take(rows))
        numbered = {name: datasets.Value("int64") for name in self.names if self._is_image(name)}
        info = datasets.DatasetInfo(features=datasets.Features({**self._features, **numbered}))
        # Without a fingerprint, `datasets` would hash every value.
        fingerprint = datasets.fingerprint.Hasher.hash((str(prepared.folder), rows))
        table = InMemoryTable(pa.table(columns))
        dataset = datasets.Dataset(table, info, fingerprint=fingerprint)
        dataset.set_transform(self._to_torch)
        return dataset

    def _to_torch(self, batch: dict[str, list[Any]]) -> dict[str, list[Any]]:
        return {
            name: self._decoded(name, np.array(cells))
            if self._is_image(name)
            else hf_transform_to_torch({name: cells})[name]
            for name, cells in batch.items()
        }


def _as_lists(values: Array) -> pa.Array:
    array = pa.array(values.reshape(-1))
    if values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(array, values.shape[1])
    for size in reversed(values.shape[1:]):
        array = pa.ListArray.from_arrays(np.arange(0, len(array) + 1, size, dtype=np.int32), array)
    return array
