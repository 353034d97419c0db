"""Runs the command: its result, errors, warnings and progress, and Ctrl-C."""

import contextlib
import inspect
import json
import os
import subprocess
import tempfile
import warnings
from collections.abc import Sequence
from typing import Any

from ._errors import ReelhouseError, ReelhouseWarning
from ._program import environment, program
from ._progress import ProgressBars

_USAGE_STATUS = 2
_CLEANUP_SECONDS = 30
_EXAMPLES = 3


class _Notices:
    """What the command says on stderr."""

    def __init__(self, progress: bool | None) -> None:
        self.bars = ProgressBars(progress)
        self.error: dict[str, Any] | None = None
        self.warnings: dict[str, list[dict[str, Any]]] = {}
        self.text: list[str] = []

    def take(self, line: str) -> None:
        notice = None
        with contextlib.suppress(ValueError):
            notice = json.loads(line)
        match notice:
            case {"progress": dict(progress)}:
                self.bars.update(*(progress[key] for key in ("phase", "done", "total", "unit")))
            case {"warning": dict(warning)}:
                self.warnings.setdefault(warning["code"], []).append(warning)
            case {"error": dict(error)}:
                self.error = error
            case _:
                self.text.append(line.rstrip())

    def warn(self) -> None:
        """One warning for each code, at the line that called the package."""
        frame, level = inspect.currentframe(), 1
        while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "reelhouse":
            frame, level = frame.f_back, level + 1
        for first, *others in self.warnings.values():
            # Every loss stays listed.
            listed = others if first.get("severity") == "dropped" else others[:_EXAMPLES]
            details = [*first.get("details", ()), *(other["message"] for other in listed)]
            if len(listed) < len(others):
                details.append(f"and {len(others) - len(listed)} more")
            fields = _fields({**first, "details": details})
            warnings.warn(ReelhouseWarning(**fields), stacklevel=level)

    def failure(self, status: int) -> ReelhouseError:
        if self.error:
            return ReelhouseError(**_fields(self.error))
        if status == _USAGE_STATUS:
            said = "\n".join(line for line in self.text if "add --help" not in line)
            return ReelhouseError("OPTION_INVALID", said.strip().removeprefix("error: "))
        how = f"by signal {-status}" if status < 0 else f"with status {status}"
        return ReelhouseError("COMMAND_FAILED", f"the command ended {how}", details=self.text[-20:])


def _fields(notice: dict[str, Any]) -> dict[str, Any]:
    keys = ("code", "message", "hint", "file", "details")
    return {key: notice[key] for key in keys if key in notice}


def _stop(child: "subprocess.Popen[bytes]") -> None:
    """Lets the command clean up. A second Ctrl-C ends it at once."""
    try:
        child.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            # It may still be writing to stderr. Closing stdin would signal it a second time.
            stdin, child.stdin = child.stdin, None
            try:
                child.communicate(timeout=_CLEANUP_SECONDS)
            finally:
                child.stdin = stdin
    finally:
        child.kill()
        child.wait()


def run(args: Sequence[str], *, progress: bool | None = None) -> Any:
    """Runs `reelhouse --json` with these arguments, and returns its parsed result.

    Give an option as `--name=value`, and the other arguments after `--`, so that no text of the
    user's is taken for an option.
    """
    notices = _Notices(progress)
    request = json.dumps(list(args)).encode() + b"\n"
    with (
        tempfile.TemporaryFile() as output,
        contextlib.closing(notices.bars),
        subprocess.Popen(
            [*program(), "--piped"],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.PIPE,
            env=environment(),
            # A terminal's Ctrl-C reaches it through this process only, as a notebook's does.
            start_new_session=os.name == "posix",
        ) as child,
    ):
        assert child.stdin and child.stderr
        try:
            pipe = child.stdin.fileno()
            with contextlib.suppress(BrokenPipeError), open(pipe, "wb", closefd=False) as stdin:
                stdin.write(request)
            for line in child.stderr:
                notices.take(line.decode(errors="replace"))
            status = child.wait()
        except BaseException:
            _stop(child)
            raise
        output.seek(0)
        printed = output.read()
    notices.warn()
    if status == 0:
        return json.loads(printed) if printed else None
    error = notices.failure(status)
    with contextlib.suppress(ValueError):
        error.result = json.loads(printed)
    raise error
