"""Progress bars for terminals and notebooks."""

import sys
import warnings
from typing import Any

_QUIET_START_SECONDS = 0.3


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class ProgressBars:
    """One bar for each phase of a command. `shown=None` draws them where someone is watching."""

    def __init__(self, shown: bool | None) -> None:
        self._shown = _is_watched() if shown is None else shown
        self._delay = 0 if shown else _QUIET_START_SECONDS
        self._phase: str | None = None
        self._bar: Any = None

    def update(self, phase: str, done: int, total: int, unit: str) -> None:
        if not self._shown:
            return
        if phase != self._phase:
            self.close()
            # A notebook without widgets gets a bar of text, and needs no warning about it.
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                from tqdm.auto import tqdm

            self._phase = phase
            self._bar = tqdm(
                desc=phase,
                total=total,
                unit="B" if unit == "bytes" else f" {unit}",
                unit_scale=unit == "bytes",
                leave=False,
                delay=self._delay,
            )
        self._bar.total = total
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._phase = self._bar = None
