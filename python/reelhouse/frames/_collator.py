"""The frame collator, for loaders of the user's own."""

import io
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt
import torch
from torch.utils.data import default_collate

from ._cameras import DEFAULT_DECODERS, Cameras
from ._failure import ReadError
from ._prepared import Array, Prepared, Rows, prepare

if TYPE_CHECKING:
    from .._warehouse import Warehouse


class FrameCollator:
    """Gives the pictures of a version's rows, which are known by their `index` column.

    It may be a `DataLoader`'s `collate_fn`, under fork or spawn. The ref is resolved once.
    """

    def __init__(
        self,
        warehouse: "Warehouse",
        ref: str,
        *,
        cameras: Sequence[str] | None = None,
        key: str = "index",
        without: str | Iterable[str] = (),
        decoders: int = DEFAULT_DECODERS,
    ) -> None:
        self._prepared = Prepared(prepare(warehouse, ref, without))
        self._cameras = Cameras(self._prepared, "torchcodec", decoders)
        self._key = key
        self.version_id = self._prepared.version_id
        self.cameras = self._known(self._prepared.kinds if cameras is None else cameras)

    def _known(self, cameras: str | Iterable[str]) -> list[str]:
        names = [cameras] if isinstance(cameras, str) else list(cameras)
        for name in names:
            if name not in self._prepared.kinds:
                hint = f"the cameras are {', '.join(self._prepared.kinds) or 'none'}"
                raise ReadError("FEATURE_NOT_FOUND", f"there is no camera {name!r}", hint)
        return names

    def __call__(self, samples: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """Collates as PyTorch does, and adds each camera's pictures at the samples' `key`."""
        frames = self.frames([np.asarray(sample[self._key]) for sample in samples])
        rest = [{k: v for k, v in sample.items() if k not in frames} for sample in samples]
        return {**default_collate(rest), **frames}

    def frames(
        self, indices: npt.ArrayLike, cameras: Sequence[str] | None = None
    ) -> dict[str, torch.Tensor]:
        """Each camera's pictures, in the shape of the indices by channel, height and width.

        Colour is `uint8`. A depth video gives its 12-bit codes, and a 16-bit image its values, as
        `int32`.
        """
        rows = _checked_rows(np.asarray(indices), self._prepared.row_count)
        names = self.cameras if cameras is None else self._known(cameras)
        kinds = self._prepared.kinds
        found = self._cameras.frames({name: rows for name in names if kinds[name] != "image"})
        return {
            name: _tensor(found[name] if name in found else self._images(name, rows))
            for name in names
        }

    def _images(self, camera: str, rows: Rows) -> Array:
        from PIL import Image

        files = self._cameras.images(camera, rows.ravel() if rows.size else np.zeros(1, np.int64))
        pictures = np.stack([np.atleast_3d(Image.open(io.BytesIO(file))) for file in files])
        return pictures[: rows.size].reshape(*rows.shape, *pictures.shape[1:])


def _checked_rows(indices: Array, count: int) -> Rows:
    """Indices into `count` rows, of which the negative ones count from the end."""
    if indices.size and indices.dtype.kind not in "iu":
        raise TypeError(f"rows are chosen by integers, not by {indices.dtype}")
    outside = (indices < -count) | (indices >= count)
    if outside.any():
        raise IndexError(f"there is no row {indices[outside][0]} among {count}")
    rows = indices.astype(np.int64)
    return np.where(rows < 0, rows + count, rows)


def _tensor(pictures: Array) -> torch.Tensor:
    # PyTorch computes with few unsigned types.
    wide = pictures.dtype.kind == "u" and pictures.itemsize > 1
    return torch.from_numpy(pictures.astype(np.int32) if wide else pictures).movedim(-1, -3)
