"""Measures `$GAARDRAIL`, which should be a release build, and prints Markdown tables."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path

from benches import application, commands, control, paths, throughput
from benches.lab import Lab, Options
from rig.base import REPOSITORY, RIG_DIR, RigError, say

PAGE = REPOSITORY / "docs/performance.md"


def _scale(_: Lab) -> Iterator[str]:
    """In a process of its own, whose threads and open files would disturb the other sections."""
    command = [sys.executable, "-m", "benches.scale"]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if not done.stdout:  # It also fails on a miss, which its table reports.
        raise RigError("the scale section failed")
    yield done.stdout.rstrip()


SECTIONS: dict[str, Callable[[Lab], Iterator[str]]] = {
    "throughput": throughput.measure,
    "application": application.measure,
    "control": control.measure,
    "commands": commands.measure,
    "paths": paths.measure,
    "scale": _scale,
}


def _measure(name: str, options: Options) -> str:
    began = time.monotonic()
    # Not in the system's temporary directory, which may be memory, where a flush is free.
    with Lab(RIG_DIR / f"bench-{os.getpid()}", options) as lab:
        text = "\n\n".join(SECTIONS[name](lab)) + "\n"
    (options.output / f"{name}.md").write_text(text)
    print(f"## {name}\n\n{text}", flush=True)
    say(f"{name} took {time.monotonic() - began:.0f} s, and is saved in {options.output}")
    return text


def _publish(name: str, text: str, options: Options) -> None:
    before, start, rest = PAGE.read_text().partition(f"<!-- {name} -->\n")
    _, end, after = rest.partition("<!-- end -->")
    PAGE.write_text(f"{before}{start}\n{text}\n{end}{after}")
    if application.PICTURE in text:
        shutil.copy(options.output / application.PICTURE, PAGE.parent)


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches", description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default: all")
    add("--only", nargs="+", default=[], metavar="WORD", help="cases whose names hold every word")
    add("--repeats", type=int, default=3, help="runs to take the median of; default: 3")
    add("--size", type=float, default=1, help="multiplies the number of messages")
    add("--output", type=Path, default=REPOSITORY / "target/bench", help="for tables and pictures")
    add("--publish", action="store_true", help="write the results into docs/performance.md")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - SECTIONS.keys():
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    options = Options(arguments.only, arguments.repeats, arguments.size, arguments.output)
    options.output.mkdir(parents=True, exist_ok=True)
    failed = []
    for name in arguments.sections or SECTIONS:
        try:
            text = _measure(name, options)
        except Exception:  # The other sections are still worth their time.
            traceback.print_exc()
            failed.append(name)
            continue
        if arguments.publish:
            _publish(name, text, options)
    if failed:
        sys.exit(f"bench: failed: {', '.join(failed)}")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
