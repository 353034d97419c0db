"""What the tests share. They run the command that `npm run build` made."""

import os
import shutil
import tempfile
import unittest
import warnings
from collections.abc import Callable
from pathlib import Path
from unittest import mock

from reelhouse import ReelhouseError, ReelhouseWarning, Warehouse

ROOT = Path(__file__).resolve().parents[2]
MONDAY, TUESDAY = (ROOT / "examples" / "recordings" / day for day in ("monday", "tuesday"))
FRONT = "observation.images.front"


class InScratch(unittest.TestCase):
    """Each test runs in a new folder, with its own cache."""

    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp()).resolve()
        self.addCleanup(shutil.rmtree, self.folder)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.folder)
        self.set_environment(REELHOUSE_CACHE=str(self.folder / "cache"), REELHOUSE_WAREHOUSE="")
        warnings.simplefilter("ignore", ReelhouseWarning)
        self.warehouse = Warehouse("warehouse")

    def set_environment(self, **values: str) -> None:
        patch = mock.patch.dict(os.environ, values)
        patch.start()
        self.addCleanup(patch.stop)

    def add_program(self, name: str, script: str) -> None:
        program = self.folder / "bin" / name
        program.parent.mkdir(exist_ok=True)
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        self.set_environment(PATH=f"{program.parent}{os.pathsep}{os.environ['PATH']}")

    def refusal(self, code: str, call: Callable[[], object]) -> ReelhouseError:
        with self.assertRaises(ReelhouseError) as caught:
            call()
        self.assertEqual(caught.exception.code, code, caught.exception)
        return caught.exception
