"""Errors and warnings, with the codes and hints of the command."""

from collections.abc import Sequence
from typing import Any

from .results import Conflict


class _Notice(Exception):
    def __init__(
        self,
        code: str,
        message: str,
        hint: str | None = None,
        file: str | None = None,
        details: Sequence[str] = (),
    ) -> None:
        # Pickle calls the class with these again.
        super().__init__(code, message, hint, file, tuple(details))
        self.code = code
        self.message = message
        self.hint = hint
        self.file = file
        self.details = tuple(details)

    def __str__(self) -> str:
        notes = {"file": self.file, "hint": self.hint, "code": self.code}
        lines = [f"  - {detail}" for detail in self.details]
        lines += [f"  {name}: {text}" for name, text in notes.items() if text]
        return "\n".join([self.message, *lines])


class ReelhouseError(_Notice):
    """Every failure that Reelhouse expects. Programs match on `code`, which never changes."""

    result: Any = None
    """The report of a command that fails because of what it found, such as `verify`."""
    conflicts: Sequence[Conflict] = ()
    """Those of a `MERGE_CONFLICT`."""


class ReelhouseWarning(_Notice, UserWarning):
    """Something to know about work that succeeded."""
