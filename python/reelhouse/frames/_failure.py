"""The error of a read, which may have to cross from a `DataLoader`'s worker."""

import re

from .._errors import ReelhouseError


class ReadError(ReelhouseError):
    """PyTorch raises a worker's error again by calling its class with the traceback's text."""

    def __init__(
        self,
        code: str,
        message: str | None = None,
        hint: str | None = None,
        file: str | None = None,
        details: tuple[str, ...] = (),
    ) -> None:
        if message is None:
            text = code.rstrip()
            notes = {}
            for name in ("code", "hint", "file"):
                if found := re.search(rf"\n  {name}: (.*)\Z", text):
                    notes[name], text = found[1], text[: found.start()]
            code, message = notes.get("code", "READ_FAILED"), text
            hint, file = notes.get("hint"), notes.get("file")
        super().__init__(code, message, hint, file, details)


_REPAIR = "run `reelhouse repair` on the dataset, with --from a recording, an export or a copy"


def damaged(file: str) -> ReadError:
    return ReadError("CHECKSUM_MISMATCH", "the file is not the one that was stored", _REPAIR, file)


def missing(file: str) -> ReadError:
    hint = f"after a rename, a drop or a move, open the dataset anew; otherwise {_REPAIR}"
    return ReadError("FILE_NOT_FOUND", "a file of the version is gone", hint, file)
