"""The web page, while it is served."""

import html
from collections.abc import Generator
from typing import Any


class Viewer:
    """Serves `url` until it is closed or no longer referred to. A notebook shows it as a link."""

    def __init__(self, printed: Generator[Any, None, None]) -> None:
        self._printed = printed
        self.url: str = next(printed)["url"]

    def close(self) -> None:
        self._printed.close()

    def __enter__(self) -> "Viewer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Viewer({self.url!r})"

    def _repr_html_(self) -> str:
        return f'<a href="{html.escape(self.url)}" target="_blank">{html.escape(self.url)}</a>'
