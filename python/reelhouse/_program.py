"""Where the command is, and what it is started with."""

import json
import os
import sys
from pathlib import Path

from ._errors import ReelhouseError
from ._node import HINT, NodeMissing, find_node

_HERE = Path(__file__).resolve().parent
# A wheel holds the command. In a clone, it is the one that `npm run build` makes.
_HOME = _HERE / "_cli" if (_HERE / "_cli").is_dir() else _HERE.parent.parent / "packages" / "cli"

VERSION: str = json.loads((_HOME / "package.json").read_bytes())["version"]


def program() -> list[str]:
    """The words that start the command. It is never looked for on PATH."""
    main = _HOME / "dist" / "main.js"
    if not main.is_file():
        hint = "run `npm run build -- cli` in the clone"
        raise ReelhouseError("COMMAND_MISSING", "the command is not built", hint, str(main))
    try:
        return [find_node(), str(main)]
    except NodeMissing as error:
        raise ReelhouseError("NODE_MISSING", str(error), HINT) from None


def environment() -> dict[str, str]:
    """Tells the command about this Python, and where its optional npm packages go."""
    user = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    own, users = (
        Path(data, "reelhouse", VERSION) for data in (Path(sys.prefix, "share"), Path(user))
    )
    nearest = next(folder for folder in (own, *own.parents) if folder.exists())
    searched = [str(own / "node_modules"), str(users / "node_modules"), os.environ.get("NODE_PATH")]
    return {
        **os.environ,
        "NODE_PATH": os.pathsep.join(filter(None, searched)),
        "REELHOUSE_NPM_PREFIX": str(own if os.access(nearest, os.W_OK) else users),
        "REELHOUSE_PYTHON": sys.executable,
    }
