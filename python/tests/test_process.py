"""The command as a child: errors, warnings, progress, Ctrl-C, and finding Node."""

import contextlib
import io
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
import urllib.request
import warnings
from pathlib import Path
from unittest import mock

from reelhouse import ReelhouseWarning, Warehouse
from reelhouse._progress import ProgressBars
from reelhouse.results import Outcome
from scratch import MONDAY, ROOT, InScratch


def python(*args: str) -> "subprocess.CompletedProcess[str]":
    return subprocess.run([sys.executable, *args], capture_output=True, text=True)


def answers(url: str) -> bool:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with contextlib.suppress(OSError), opener.open(url):
        return True
    return False


class Process(InScratch):
    def setUp(self) -> None:
        super().setUp()
        self.set_environment(PYTHONPATH=str(ROOT / "python"))

    def test_importing_loads_nothing_heavy(self) -> None:
        loaded = python("-c", "import reelhouse, sys; reelhouse.Warehouse(); print(*sys.modules)")
        heavy = {"torch", "pyarrow", "numpy", "tqdm", "lerobot", "reelhouse"}
        self.assertEqual(heavy.intersection(loaded.stdout.split()), {"reelhouse"})

    def test_errors_carry_code_hint_and_file(self) -> None:
        error = self.refusal("DATASET_NOT_FOUND", lambda: self.warehouse.log("d"))
        copy = pickle.loads(pickle.dumps(error))
        self.assertEqual(vars(copy), vars(error))
        self.assertIn(f"hint: {copy.hint}", str(copy))
        self.assertIn(self.warehouse.location, copy.file)
        usage = self.refusal("OPTION_INVALID", lambda: self.warehouse.delete("d"))
        self.assertIn("choose the episodes", usage.message)

    def test_a_damaged_folder_is_reported_and_warned_of(self) -> None:
        shutil.copytree(MONDAY, "broken")
        os.remove("broken/meta/stats.json")
        Path("broken/.DS_Store").touch()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            outcome = self.warehouse.import_("broken", "d")
        codes = [one.message.code for one in caught if isinstance(one.message, ReelhouseWarning)]
        self.assertEqual(codes, [*{one.code: 0 for one in outcome.warnings}])
        self.assertEqual({one.filename for one in caught}, {__file__})
        shutil.rmtree("broken/videos")
        self.assertFalse(self.warehouse.check("broken").ok)

    def test_progress_shows_only_where_it_is_watched(self) -> None:
        def printed(name: str, progress: bool | None = None) -> str:
            with contextlib.redirect_stderr(io.StringIO()) as stderr:
                Warehouse(progress=progress).import_(MONDAY, name)
            return stderr.getvalue()

        self.assertEqual(printed("piped"), "")
        self.assertIn("%|", printed("asked", progress=True))
        at_once = mock.patch("reelhouse._progress._QUIET_START_SECONDS", 0)
        with at_once, mock.patch.dict(sys.modules, ipykernel=mock.Mock()):
            self.assertIn("%|", printed("notebook"))

    def test_ctrl_c_stops_the_command(self) -> None:
        def interrupt(*_: object) -> None:
            signal.raise_signal(signal.SIGINT)

        with mock.patch.object(ProgressBars, "update", interrupt):
            self.assertRaises(KeyboardInterrupt, self.warehouse.import_, MONDAY, "d")
        self.assertRaises(ChildProcessError, os.wait)
        self.assertEqual(self.warehouse.list(), [])

        seen: list[Outcome] = []

        def stop_at_first(outcome: Outcome) -> None:
            seen.append(outcome)
            interrupt()

        with self.assertRaises(KeyboardInterrupt):
            self.warehouse.append(MONDAY, "d", watch=stop_at_first)
        self.assertRaises(ChildProcessError, os.wait)
        self.assertEqual([one.total_frames for one in seen], [281])

    def test_the_command_ends_with_its_caller(self) -> None:
        with self.warehouse.view(port=0) as viewer:
            self.assertTrue(answers(viewer.url))
        self.assertFalse(answers(viewer.url))
        crash = "v = reelhouse.Warehouse().view(port=0); print(v.url, flush=True); os._exit(0)"
        url = python("-c", f"import os, reelhouse; {crash}").stdout.strip()
        self.assertTrue(url.startswith("http://127.0.0.1"))
        deadline = time.monotonic() + 60
        while answers(url):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.1)

    def test_the_script_is_the_bundled_command(self) -> None:
        self.add_program("reelhouse", "exit 9")
        statuses = [
            python("-m", "reelhouse", *args).returncode for args in (["list"], ["log", "d"], ["x"])
        ]
        self.assertEqual(statuses, [0, 1, 2])

    def test_it_says_how_to_get_node(self) -> None:
        self.add_program("node", "echo v18.20.0")
        self.assertIn("v18.20.0", self.refusal("NODE_MISSING", self.warehouse.list).message)
        self.set_environment(PATH=str(self.folder))
        failed = python("-m", "reelhouse", "list")
        self.assertEqual(failed.returncode, 1)
        self.assertIn("conda install -c conda-forge nodejs", failed.stderr)
        self.assertNotIn("Traceback", failed.stderr)
