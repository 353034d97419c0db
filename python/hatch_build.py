"""Builds the command, and puts it into the package as `reelhouse/_cli`."""

import runpy
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

HERE = Path(__file__).resolve().parent
PLACE = "reelhouse/_cli"


def workspace(*args: str) -> None:
    finder = runpy.run_path(str(HERE / "reelhouse" / "_node.py"))
    script = HERE.parent / "scripts" / "workspace.mjs"
    try:
        node = finder["find_node"]()
    except finder["NodeMissing"] as error:
        raise SystemExit(f"error: {error}\n  hint: {finder['HINT']}") from None
    if shutil.which("npm") is None:
        raise SystemExit(f"error: there is no `npm` on PATH\n  hint: {finder['HINT']}")
    if subprocess.call([node, str(script), *args], stdin=subprocess.DEVNULL) != 0:
        raise SystemExit("error: the command could not be built; the lines above say why")


class CommandHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            workspace("prepare")
        elif (HERE / PLACE).is_dir():
            # An sdist holds it built.
            build_data["force_include"][str(HERE / PLACE)] = PLACE
        else:
            self.scratch = tempfile.TemporaryDirectory(prefix="reelhouse-build-")
            workspace("bundle", self.scratch.name)
            build_data["force_include"][self.scratch.name] = PLACE
