"""The commands as methods."""

import os
from typing import Any

from ._command import run


class Warehouse:
    """The datasets in a folder or under `s3://bucket/prefix`."""

    def __init__(
        self, location: str | os.PathLike[str] | None = None, *, progress: bool | None = None
    ) -> None:
        if location is None:
            location = os.environ.get("REELHOUSE_WAREHOUSE") or "warehouse"
        given = os.fspath(location)
        self.location = given if "://" in given else os.path.abspath(given)
        self.progress = progress

    def _run(self, command: str, /, *arguments: object, **options: object) -> Any:
        words = [f"--warehouse={self.location}", *command.split()]
        for name, value in options.items():
            flag = "--" + name.replace("_", "-")
            for one in value if isinstance(value, list | tuple) else [value]:
                if one is not None and one is not False:
                    words.append(flag if one is True else f"{flag}={one}")
        return run([*words, "--", *map(str, arguments)], progress=self.progress)
