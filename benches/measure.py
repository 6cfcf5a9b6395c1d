"""What a run costs, and how figures are printed."""

import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

from rig.server import Server


@dataclass
class Cost:
    """Of one run. CPU is in microseconds for each message."""

    per_second: float
    own_cpu: float
    database_cpu: float
    peak_mib: float

    @classmethod
    def median(cls, runs: Iterable["Cost"]) -> "Cost":
        return cls(*map(statistics.median, zip(*map(astuple, runs), strict=True)))


class Stopwatch:
    """Runs from its making. A `client` that is not running yet is counted from its start."""

    def __init__(self, client: Server | None, database: Server | None) -> None:
        self._client, self._database = client, database
        if client and client.process:
            Path(f"/proc/{client.process.pid}/clear_refs").write_text("5")  # Resets the peak.
        self._start = self._read()

    def cost(self, messages: int) -> Cost:
        seconds, own, database = (b - a for a, b in zip(self._start, self._read(), strict=True))
        peak = peak_mib(self._client) if self._client else 0
        return Cost(messages / seconds, own * 1e6 / messages, database * 1e6 / messages, peak)

    def _read(self) -> tuple[float, float, float]:
        return time.monotonic(), cpu_seconds(self._client), cpu_seconds(self._database)


def cpu_seconds(server: Server | None) -> float:
    """Of a process, its children, and those that have ended."""
    if not (server and (process := server.process)):
        return 0
    times = process.cpu_times()
    total = _cpu_clock(process.pid) + times.children_user + times.children_system
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    return total + sum(_cpu_clock(int(child)) for child in children)


def _cpu_clock(pid: int) -> float:
    """Linux's clock of a process's CPU time, which is finer than the 10 ms of /proc."""
    try:
        return time.clock_gettime(~pid << 3 | 2)
    except OSError:
        return 0


def peak_mib(server: Server) -> float:
    assert server.process, f"it has ended: see {server.log}"
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def seconds_of(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def figure(value: float) -> str:
    """To three significant digits, which is more than a second run would repeat."""
    return f"{float(f'{value:.3g}'):,.10g}"


def judged(text: str, holds: bool) -> str:
    return text if holds else f"**{text}, miss**"


def table(header: Sequence[str], rows: Iterable[Sequence[object]], labels: int = 1) -> str:
    """Markdown, with all but the first `labels` columns set to the right."""
    rule = ["---"] * labels + ["--:"] * (len(header) - labels)
    body = ([figure(c) if isinstance(c, float) else str(c) for c in row] for row in rows)
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, rule, *body))
