"""A backlog drained beside an application: with no limit, at a safe fixed rate, and by `auto`."""

import contextlib
import itertools
import os
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benches import pgbench
from benches.lab import NO_LIMIT, Drain, Lab
from benches.measure import cpu_seconds, figure, table
from benches.orders import TABLE, Orders, Table
from benches.picture import Line, Panel, draw
from rig.base import RigError, say
from rig.database import DatabaseServer
from rig.server import Server
from support import unique
from support.http_server import HttpServer, Reply
from support.manifests import Object
from support.topics import Topic

#: All in percent of the database's one core.
PEAK = 50
SETPOINT = 65
#: The backlog is what the safe fixed rate drains in this many cycles of the application's load.
CYCLES = 2
INDEXES = ("customer", "price", "note")
SAMPLE_SECONDS = 0.5
CONTROL_PERIOD = "250ms"
PICTURE = "performance.svg"
ALONE, UNLIMITED, FIXED, AUTO = "No drain", "No limit", "Fixed rate, safe at the peak", "`auto`"
COLOURS = {ALONE: "#999999", UNLIMITED: "#d55e00", FIXED: "#0072b2", AUTO: "#009e73"}

Points = list[tuple[float, float]]


@dataclass
class Trace:
    """One run. Points are (seconds, value)."""

    seconds: float = 0
    cpu: Points = field(default_factory=list)
    delivered: Points = field(default_factory=list)
    latencies: Points = field(default_factory=list)

    def percentile(self, which: int) -> float:
        return _percentile([took for _, took in self.latencies], which)

    def p99_by_second(self) -> Points:
        seconds = itertools.groupby(sorted(self.latencies), lambda point: int(point[0]))
        return [(at + 0.5, _percentile([took for _, took in each], 99)) for at, each in seconds]

    def mean_cpu(self) -> float:
        return statistics.mean(cpu for _, cpu in self.cpu)

    def cpu_at_peaks(self) -> float:
        peak = max(pgbench.CYCLE)
        cpus = [cpu for at, cpu in self.cpu if pgbench.layers_at(at - SAMPLE_SECONDS / 2) == peak]
        return statistics.mean(cpus) if cpus else self.mean_cpu()


def _percentile(values: list[float], which: int) -> float:
    return sorted(values)[len(values) * which // 100]


@dataclass
class Stage:
    lab: Lab
    server: DatabaseServer
    #: Transactions a second of one layer of the application.
    layer_rate: float

    def play(
        self, layers: Callable[[float], int], is_over: Callable[[float], bool], run: Drain | None
    ) -> Trace:
        trace = Trace()
        application = pgbench.Application(self.lab.place("pgbench"), self.server, self.layer_rate)
        with contextlib.closing(application):
            began = time.monotonic()
            sampled, used = 0.0, cpu_seconds(self.server)
            if run:
                run.launch()
            while not is_over(now := time.monotonic() - began):
                if now > 10 * CYCLES * pgbench.CYCLE_SECONDS:
                    raise RigError(f"the drain did not end:\n{run and run.logs()[-4000:]}")
                application.set_layers(layers(now))
                if now >= sampled + SAMPLE_SECONDS:
                    before, used = used, cpu_seconds(self.server)
                    trace.cpu.append((now, 100 * (used - before) / (now - sampled)))
                    if run:
                        trace.delivered.append((now, _delivered(run)))
                    sampled = now
                time.sleep(0.1)
        if run:
            run.stop()
        trace.seconds = now
        trace.latencies = [point for point in application.latencies() if 0 <= point[0] < now]
        return trace

    def drain(self, topic: Topic, control: Object) -> Drain:
        spec = {**control, "queue": topic.spec(group=unique("group"))}
        return self.lab.into_sql(spec, self.server, {"table": {"name": TABLE, "key": ["id"]}})

    def table(self, orders: Orders) -> Table:
        target = Table(self.server, orders)
        for column in INDEXES:
            target.execute(f"CREATE INDEX ON {TABLE} ({column})")
        return target


def _delivered(run: Drain) -> float:
    with contextlib.suppress(OSError):  # It may not be listening yet.
        return run.metric("gaardrail_messages_processed_total") or 0
    return 0


def _fixed(rate: float) -> Object:
    return {"rate": {"max": rate}, "controller": {"type": "step"}}


def _calibrate_application(stage: Stage) -> None:
    """Sets the application's peak to `PEAK`."""
    for _ in range(5):
        at_peak = stage.play(lambda _: max(pgbench.CYCLE), lambda now: now > 4, None)
        cpu = statistics.mean(cpu for at, cpu in at_peak.cpu if at > 1.1)
        say(f"the CPU is {cpu:.0f}% with {stage.layer_rate:.0f} transactions a second a layer")
        if abs(cpu - PEAK) < 2:
            return
        stage.layer_rate *= PEAK / cpu
    raise RigError("the database's CPU does not follow its load; is the machine busy?")


def _backlog(stage: Stage, rate: float) -> Orders:
    return Orders(stage.lab.options.sized(rate * CYCLES * pgbench.CYCLE_SECONDS))


def _safe_rate(stage: Stage) -> float:
    """The rate that fills the peaks up to `SETPOINT`. A short trial would cost too little a row."""
    rate = 10_000.0
    for _ in range(4):
        [trace] = _compare(stage, {FIXED: _fixed(rate)}, _backlog(stage, rate), 1)[FIXED]
        added = trace.mean_cpu() - PEAK * statistics.mean(pgbench.CYCLE) / max(pgbench.CYCLE)
        say(f"{rate:.0f} rows a second add {added:.0f} points")
        if abs(PEAK + added - SETPOINT) < 2:
            break
        rate *= (SETPOINT - PEAK) / max(added, 2)
    return rate


@contextlib.contextmanager
def _core_of_its_own(database: Server, others: Server) -> Iterator[None]:
    """As if the database had a machine of one core, and all else ran elsewhere."""
    cores = os.sched_getaffinity(0)
    if len(cores) < 2:
        raise RigError("the application section needs two cores")
    own = {max(cores)}
    for server, allowed in ((database, own), (others, cores - own)):
        assert server.process
        for process in (server.process, *server.process.children()):
            for thread in process.threads():
                with contextlib.suppress(ProcessLookupError):
                    os.sched_setaffinity(thread.id, allowed)
    os.sched_setaffinity(0, cores - own)
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _draw(traces: dict[str, Trace], backlog: int, file: Path) -> None:
    def lines(points: Callable[[Trace], Points]) -> list[Line]:
        return [Line(name.strip("`"), COLOURS[name], points(each)) for name, each in traces.items()]

    def left(trace: Trace) -> Points:
        between = [(at, 100 - 100 * done / backlog) for at, done in trace.delivered]
        return [(0, 100), *between, (trace.seconds, 0)] if between else []

    panels = [
        Panel("Backlog left, %", lines(left)),
        Panel("Database CPU, % of its core", lines(lambda trace: trace.cpu), setpoint=SETPOINT),
        Panel("The application's p99 in each second, ms", lines(Trace.p99_by_second), log=True),
    ]
    file.write_text(draw(panels))


def _row(name: str, runs: list[Trace]) -> list[object]:
    def median(of: Callable[[Trace], float]) -> float:
        return float(statistics.median(map(of, runs)))

    return [
        name,
        "" if name == ALONE else median(lambda trace: trace.seconds),
        median(Trace.mean_cpu),
        median(Trace.cpu_at_peaks),
        median(lambda trace: trace.percentile(50)),
        median(lambda trace: trace.percentile(99)),
        median(lambda trace: max(p99 for _, p99 in trace.p99_by_second())),
    ]


def _compare(
    stage: Stage, controls: dict[str, Object], orders: Orders, repeats: int
) -> dict[str, list[Trace]]:
    runs: dict[str, list[Trace]] = {name: [] for name in controls}
    with stage.lab.topic() as topic, stage.table(orders) as target:
        topic.produce(orders.messages)
        for _, name in itertools.product(range(repeats), runs):
            target.reset()
            if name == ALONE:
                trace = stage.play(pgbench.layers_at, lambda now: now > pgbench.CYCLE_SECONDS, None)
            else:
                run = stage.drain(topic, controls[name])
                trace = stage.play(pgbench.layers_at, lambda _: target.is_full(), run)
                target.verify()
            say(f"{name}: {trace.seconds:.1f} s, p99 {trace.percentile(99):.2f} ms")
            runs[name].append(trace)
    return runs


def measure(lab: Lab) -> Iterator[str]:
    server = lab.database("postgres")
    pgbench.prepare(server)
    with _core_of_its_own(server, lab.topics.broker):
        exporter = HttpServer(
            lambda _: Reply(
                body=f"# TYPE cpu_total counter\ncpu_total {100 * cpu_seconds(server)}\n"
            )
        )
        lab.callback(exporter.close)
        stage = Stage(lab, server, layer_rate=500)
        _calibrate_application(stage)
        safe_rate = _safe_rate(stage)
        orders = _backlog(stage, safe_rate)
        source = {"url": exporter.url, "metric": "cpu_total"}
        metrics = {"interval": CONTROL_PERIOD, "exporter": source}
        controls: dict[str, Object] = {
            UNLIMITED: NO_LIMIT,
            FIXED: _fixed(safe_rate),
            AUTO: {"setpoint": SETPOINT, "rate": NO_LIMIT["rate"], "metrics": metrics},
        }
        wanted = {name: each for name, each in controls.items() if lab.options.wants(name)}
        runs = _compare(stage, {ALONE: {}, **wanted}, orders, lab.options.repeats)
    middle = {
        name: sorted(each, key=lambda trace: trace.percentile(99))[len(each) // 2]
        for name, each in runs.items()
    }
    _draw(middle, orders.count, lab.options.output / PICTURE)
    yield f"![Backlog, database CPU and the application's p99 for each way of draining]({PICTURE})"
    low, high = (figure(stage.layer_rate * pick(pgbench.CYCLE)) for pick in (min, max))
    yield (
        f"The application runs {low} to {high} transactions a second. The backlog is "
        f"{figure(orders.count)} rows, and the safe rate {figure(safe_rate)} a second."
    )
    header = [
        "Drain",
        "Seconds to drain",
        "Database CPU, %",
        "At the peaks, %",
        "p50, ms",
        "p99, ms",
    ]
    yield table([*header, "p99 of the worst second, ms"], itertools.starmap(_row, runs.items()))
