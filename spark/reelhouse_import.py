"""Imports LeRobot folders on a Spark cluster, by running `reelhouse plan`, `stage` and `commit`.

Spark only decides where each task runs, and repeats those that fail. No data passes through it.
Every machine needs the `reelhouse` command, and must see the sources and the warehouse.
"""

import argparse
import json
import shlex
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict, cast

from py4j.protocol import Py4JJavaError  # type: ignore[import-untyped]
from pyspark import SparkConf, SparkContext


class Plan(TypedDict):
    plan: str
    tasks: int
    missing: list[int]


class ReelhouseError(Exception):
    """A command that failed, with what it printed."""


@dataclass(frozen=True)
class Reelhouse:
    program: Sequence[str]
    warehouse: str

    def run(self, command: str, operands: Sequence[str], options: Sequence[str] = ()) -> str:
        """Returns the command's JSON. No shell is involved, so any text is safe in an argument."""
        line = [*self.program, command, "--json", f"--warehouse={self.warehouse}", *options]
        try:
            done = subprocess.run([*line, "--", *operands], capture_output=True, encoding="utf-8")
        except OSError as error:
            raise ReelhouseError(f"cannot run {line[0]}: {error}; see --reelhouse") from None
        if done.returncode != 0:
            raise ReelhouseError(
                f"reelhouse {command} exited with {done.returncode}\n{done.stderr.rstrip()}"
            )
        sys.stderr.write(done.stderr)
        return done.stdout


def passed_on(arguments: argparse.Namespace, *names: str) -> list[str]:
    """Those of the named options that the user gave, as `reelhouse` takes them."""
    given = [(name, getattr(arguments, name.replace("-", "_"))) for name in names]
    return [
        f"--{name}" if value is True else f"--{name}={value}"
        for name, value in given
        if value not in (None, False)
    ]


def find_plan(reelhouse: Reelhouse, ref: str) -> Plan:
    dataset = ref.partition("@")[0]
    for plan in cast(list[Plan], json.loads(reelhouse.run("plans", [dataset]))):
        if plan["plan"] == ref:
            return plan
    raise ReelhouseError(f"there is no plan {ref}; `reelhouse plans {dataset}` lists the open ones")


def stage_all(reelhouse: Reelhouse, ref: str, tasks: Sequence[int]) -> None:
    def stage(task: int) -> None:
        reelhouse.run("stage", [ref, str(task)])

    with SparkContext.getOrCreate(SparkConf().setAppName(f"reelhouse {ref}")) as spark:
        try:
            spark.parallelize(tasks, len(tasks)).foreach(stage)
        except Py4JJavaError as error:
            # What the command said lies between Python's stack trace and Java's.
            said = str(error.java_exception.getMessage()).partition("\n\tat ")[0]
            raise ReelhouseError(said.rpartition("ReelhouseError: ")[2].rstrip()) from None


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="SOURCE", help="folders; last, the dataset")
    parser.add_argument("--warehouse", required=True, help="s3://bucket/prefix or a shared folder")
    parser.add_argument("--resume", metavar="PLAN", help="finish this plan, and make none")
    parser.add_argument("--reelhouse", default="reelhouse", help="the command on every machine")
    for flag in ("append", "restore", "salvage"):
        parser.add_argument(f"--{flag}", action="store_true", help="as in `reelhouse plan`")
    for option in ("branch", "task-size"):
        parser.add_argument(f"--{option}", help="as in `reelhouse plan`")
    parser.add_argument("--force", action="store_true", help="as in `reelhouse commit`")
    for option in ("message", "tag"):
        parser.add_argument(f"--{option}", help="as in `reelhouse commit`")
    arguments = parser.parse_intermixed_args(argv)
    planning = passed_on(arguments, "append", "restore", "salvage", "branch", "task-size")
    if arguments.resume and (arguments.names or planning):
        parser.error("a plan has its sources and settings already")
    if not arguments.resume and len(arguments.names) < 2:
        parser.error("name the sources and then the dataset, or give --resume")
    arguments.planning = planning
    return arguments


def main(argv: Sequence[str]) -> int:
    arguments = parse(argv)
    warehouse: str = arguments.warehouse
    # Executors have working folders of their own.
    location = warehouse if "://" in warehouse else str(Path(warehouse).absolute())
    reelhouse = Reelhouse(shlex.split(arguments.reelhouse), location)
    plan: Plan | None = None
    try:
        if arguments.resume:
            plan = find_plan(reelhouse, arguments.resume)
        else:
            plan = cast(
                Plan, json.loads(reelhouse.run("plan", arguments.names, arguments.planning))
            )
        ref, missing = plan["plan"], plan["missing"]
        print(f"{ref}: staging {len(missing)} of {plan['tasks']} tasks", file=sys.stderr)
        if missing:
            stage_all(reelhouse, ref, missing)
        sys.stdout.write(
            reelhouse.run("commit", [ref], passed_on(arguments, "message", "tag", "force"))
        )
    except ReelhouseError as error:
        print(f"error: {error}", file=sys.stderr)
        if plan:
            print(f"  hint: --resume {plan['plan']} keeps what is staged", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
