"""Each command from launch to exit, on a usual input and on ten times as much."""

import json
import math
import random
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benches.lab import Lab
from benches.measure import seconds_of, table
from benches.orders import TABLE, Orders, Table
from rig.base import REPOSITORY, run, wait_until
from rig.prometheus import CpuExporter
from support.examples import example
from support.manifests import condition
from support.process import BINARY, Run, manifest

#: Samples of a recording or a simulation.
SAMPLES = 1000
INTERVAL = 5

Timer = Callable[[], float]


def _command(*arguments: object, stdin: str = "") -> Timer:
    return partial(seconds_of, partial(run, BINARY, *arguments, input=stdin))


def _step_response(samples: int) -> str:
    """A noisy recording of a step to 100 messages a second, which settles well before its end."""
    noise, lines = random.Random(0), []
    for n in range(samples):
        since_step = max(0, n - samples // 10)
        measured = 10 + 40 * (1 - math.exp(-max(0, since_step - 2) * 20 / samples))
        sample = {"at": n * INTERVAL, "delivered": since_step * INTERVAL * 100}
        lines.append(json.dumps({**sample, "measured": noise.gauss(measured, 1)}))
    return "\n".join(lines)


def _until_ready(lab: Lab, like: Run) -> float:
    drain = lab.gaardrail(like.spec, like.secrets)

    def start() -> None:
        drain.launch()
        wait_until(
            lambda: condition(drain.status(), "Ready").get("status") == "True",
            "Ready",
            every=0.005,
            ignoring=(OSError,),
        )

    seconds = seconds_of(start)
    drain.stop()
    return seconds


def _offline(file: Path) -> Iterator[tuple[str, str, Timer]]:
    yield "crd", "", _command("crd")
    yield "completions", "", _command("completions", "bash")
    yield "import", "", _command("import", REPOSITORY / "tests/fixtures/original-config.yaml")
    for samples in (SAMPLES, 10 * SAMPLES):
        size, recording = f"{samples:,} samples", _step_response(samples)
        yield "replay", size, _command("replay", "-f", file, stdin=recording)
        yield "tune", size, _command("tune", stdin=recording)
        yield (
            "simulate",
            size,
            _command("simulate", "-f", file, f"--duration={samples * INTERVAL}s"),
        )


def measure(lab: Lab) -> Iterator[str]:
    server = lab.database("postgres")
    exporter = lab.start(CpuExporter(lab.place("exporter"), {"postgres": server}))
    counter = {"url": exporter.url("postgres"), "metric": "process_cpu_seconds_total"}
    spec = {
        "setpoint": 0.5,
        "rate": {"max": 5000},
        "queue": lab.enter_context(lab.topic()).spec(),
    }
    lab.enter_context(Table(server, Orders(0)))
    live, counting = (
        lab.into_sql({**spec, "metrics": source}, server, {"table": {"name": TABLE}})
        for source in ({"sql": {"query": "SELECT 0"}}, {"exporter": counter})
    )
    file = lab.place("example")
    file.write_text(manifest(example("kafka-to-table", {"metrics": {"interval": "5s"}})["spec"]))
    timers: list[tuple[str, str, Timer]] = [
        ("check", "Kafka, PostgreSQL, a `sql` metric", _command("check", "-f", live.file)),
        ("check", "The same with an exporter's counter", _command("check", "-f", counting.file)),
        ("run", "With the `sql` metric, until `Ready`", partial(_until_ready, lab, live)),
        *_offline(file),
    ]
    repeats = range(lab.options.repeats)
    rows = (
        [f"`{name}`", size, 1000 * statistics.median(timer() for _ in repeats)]
        for name, size, timer in sorted(timers, key=lambda each: each[0])
        if lab.options.wants(name)
    )
    yield table(["Command", "Input", "Milliseconds"], rows, labels=2)
