"""Runs the command: its result, errors, warnings and progress, and Ctrl-C."""

import contextlib
import inspect
import json
import os
import subprocess
import warnings
from collections.abc import Generator, Sequence
from typing import Any

from ._errors import ReelhouseError, ReelhouseWarning
from ._program import environment, program
from ._progress import ProgressBars
from .results import Conflict

_USAGE_STATUS = 2
_CLEANUP_SECONDS = 30
_EXAMPLES = 3


class _Notices:
    """What the command says beside its results."""

    def __init__(self, progress: bool | None) -> None:
        self.bars = ProgressBars(progress)
        self.error: dict[str, Any] | None = None
        self.warnings: dict[str, list[dict[str, Any]]] = {}
        self.text: list[str] = []

    def take(self, line: str) -> Generator[Any, None, None]:
        """Yields the line's result, if it is one."""
        notice = None
        with contextlib.suppress(ValueError):
            notice = json.loads(line)
        match notice:
            case {"result": result}:
                yield result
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
        kinds, self.warnings = self.warnings, {}
        for first, *others in kinds.values():
            # Every loss stays listed.
            listed = others if first.get("severity") == "dropped" else others[:_EXAMPLES]
            details = [*first.get("details", ()), *(other["message"] for other in listed)]
            if len(listed) < len(others):
                details.append(f"and {len(others) - len(listed)} more")
            fields = _fields({**first, "details": details})
            warnings.warn(ReelhouseWarning(**fields), stacklevel=level)

    def failure(self, status: int) -> ReelhouseError:
        if self.error:
            error = ReelhouseError(**_fields(self.error))
            error.conflicts = tuple(map(Conflict, self.error.get("conflicts", ())))
            return error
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
    # `communicate` would close stdin, which the command takes for that second one.
    stdin, child.stdin = child.stdin, None
    try:
        child.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.communicate(timeout=_CLEANUP_SECONDS)
    finally:
        child.stdin = stdin
        child.kill()
        child.wait()


def results(
    args: Sequence[str], *, progress: bool | None = None, endless: bool = False
) -> Generator[Any, None, None]:
    """Runs `reelhouse --json` with these arguments, and yields each result that it prints.

    Give an option as `--name=value`, and the other arguments after `--`, so that no text of the
    user's is taken for an option. Closing the generator stops the command. The warnings of an
    endless command are given as they come, and those of any other at its end.
    """
    notices = _Notices(progress)
    with (
        contextlib.closing(notices.bars),
        subprocess.Popen(
            [*program(), "--piped"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment(),
            # A terminal's Ctrl-C reaches it through this process only, as a notebook's does.
            start_new_session=os.name == "posix",
        ) as child,
    ):
        assert child.stdin and child.stdout
        try:
            pipe = child.stdin.fileno()
            with contextlib.suppress(BrokenPipeError), open(pipe, "wb", closefd=False) as stdin:
                stdin.write(json.dumps(list(args)).encode() + b"\n")
            for line in child.stdout:
                for result in notices.take(line.decode(errors="replace")):
                    notices.bars.close()
                    yield result
                if endless:
                    notices.warn()
            status = child.wait()
        except BaseException:
            _stop(child)
            raise
    notices.warn()
    if status != 0:
        raise notices.failure(status)


def run(args: Sequence[str], *, progress: bool | None = None) -> Any:
    """The one result of a command."""
    result = None
    try:
        for printed in results(args, progress=progress):
            result = printed
    except ReelhouseError as error:
        error.result = result
        raise
    return result
