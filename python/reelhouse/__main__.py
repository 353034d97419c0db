"""The `reelhouse` command, as pip installs it."""

import os
import signal
import subprocess
import sys

from ._errors import ReelhouseError
from ._program import environment, program


def main() -> None:
    try:
        words = [*program(), *sys.argv[1:]]
    except ReelhouseError as error:
        sys.exit(f"error: {error}")
    if os.name == "posix":
        os.execve(words[0], words, environment())
    # Windows cannot replace a process, and gives Ctrl-C to the child too.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call(words, env=environment()))


if __name__ == "__main__":
    main()
