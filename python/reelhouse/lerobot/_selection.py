"""The rows of the selected episodes."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from ..frames._prepared import Rows


class Selection(Mapping[int, int]):
    """Maps a row's `index` to its position among the selected rows, with no entry for each.

    As in LeRobot, episodes come in the dataset's order and once, however they were listed.
    """

    def __init__(self, episode_ends: Rows, episodes: Iterable[int]) -> None:
        chosen = np.unique(np.fromiter(episodes, np.int64))
        self._ends = episode_ends[chosen]
        self._starts = np.where(chosen > 0, episode_ends[chosen - 1], 0)
        self._position_ends = np.cumsum(self._ends - self._starts)

    def rows(self, positions: Rows) -> Rows:
        at = np.searchsorted(self._position_ends, positions, "right")
        rows: Rows = positions + self._ends[at] - self._position_ends[at]
        return rows

    def __getitem__(self, index: int) -> int:
        at = np.searchsorted(self._ends, index, "right")
        if at == len(self._ends) or index < self._starts[at]:
            raise KeyError(index)
        return int(index - self._ends[at] + self._position_ends[at])

    def __len__(self) -> int:
        return int(self._position_ends[-1])

    def __iter__(self) -> Iterator[int]:
        for start, end in zip(self._starts.tolist(), self._ends.tolist(), strict=True):
            yield from range(start, end)
