"""Kafka into a table with no limit: gaardrail, the peer, and the database loading a file."""

import contextlib
import itertools
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benches.lab import DATABASES, NO_LIMIT, Drain, Lab
from benches.measure import Cost, Stopwatch, figure, judged, table
from benches.orders import TABLE, Orders, Table
from benches.peer import Connect, Sink
from rig.base import say
from support.topics import Topic

SIZES = {200: "200 B", 20_000: "20 kB"}
#: Enough for gaardrail to need a second or two.
ROWS = {
    ("postgres", 200): 500_000,
    ("mysql", 200): 250_000,
    ("postgres", 20_000): 20_000,
    ("mysql", 20_000): 10_000,
}
OURS, EXACT, PEER, CEILING = "gaardrail", "gaardrail, `exactlyOnce`", "Kafka Connect", "From a file"

Results = dict[str, dict[str, Cost]]


@dataclass
class Case:
    size: int
    kind: str
    upsert: bool

    def __str__(self) -> str:
        return f"{DATABASES[self.kind]} {'upsert' if self.upsert else 'insert'}, {SIZES[self.size]}"


def drain(run: Drain, target: Table) -> Cost:
    """Times a new process from its launch to the last row."""
    stopwatch = Stopwatch(run, target.server)
    run.launch()
    target.wait_until_full(run.log)
    cost = stopwatch.cost(target.orders.count)
    run.stop()
    return cost


def _ours(lab: Lab, case: Case, topic: Topic, guarantee: str, target: Table) -> Cost:
    # The topic holds the earlier rounds too.
    group = f"{topic.group}-{guarantee}"
    share = target.orders.count // topic.partitions
    topic.commit({at: end - share for at, end in topic.end_offsets().items()}, group)
    spec = {**NO_LIMIT, "queue": topic.spec(group=group), "delivery": {"guarantee": guarantee}}
    way = {"table": {"name": TABLE, "key": ["id"] if case.upsert else []}}
    return drain(lab.into_sql(spec, target.server, way), target)


def _peer(sink: Sink, target: Table) -> Cost:
    stopwatch = Stopwatch(sink.worker, target.server)
    sink.resume()
    target.wait_until_full(sink.worker.log)
    cost = stopwatch.cost(target.orders.count)
    sink.pause()
    return cost


def _ceiling(files: list[Path], case: Case, target: Table) -> Cost:
    stopwatch = Stopwatch(None, target.server)
    target.load(files, upsert=case.upsert)
    return stopwatch.cost(target.orders.count)


def _compare(lab: Lab, case: Case, worker: Connect, is_first: bool) -> dict[str, Cost]:
    orders = Orders(lab.options.sized(ROWS[case.kind, case.size]), case.size)
    with contextlib.ExitStack() as stack:
        target = stack.enter_context(Table(lab.database(case.kind), orders))
        topic = stack.enter_context(lab.topic())
        sink = stack.enter_context(worker.sink(topic, target.server, case.size, case.upsert))
        files = lab.place("files")
        files.mkdir()
        stack.callback(shutil.rmtree, files)
        new = orders.write_files(files / "new")
        old = orders.write_files(files / "old", old=True) if case.upsert else []
        contenders: dict[str, Callable[[Table], Cost]] = {
            PEER: partial(_peer, sink),
            OURS: partial(_ours, lab, case, topic, "atLeastOnce"),
            EXACT: partial(_ours, lab, case, topic, "exactlyOnce"),
            CEILING: partial(_ceiling, new, case),
        }

        def play(names: list[str]) -> Iterator[tuple[str, Cost]]:
            # A running sink cannot be sent back, so each round adds the messages again.
            topic.produce(orders.messages)
            for name in names:
                target.reset(old)
                cost = contenders[name](target)
                target.verify()
                say(f"{case}: {name}: {', '.join(map(figure, vars(cost).values()))}")
                yield name, cost

        for _ in range(2 if is_first else 1):
            list(play([PEER]))  # Warms up the peer's compiler, and the servers.
        names = list(contenders)
        turns = (names[n % 4 :] + names[: n % 4] for n in range(lab.options.repeats))
        rounds = [dict(play(order)) for order in turns]
        target.reset()
    return {name: Cost.median(each[name] for each in rounds) for name in contenders}


def _costs(results: Results) -> str:
    def rows(case: str, costs: dict[str, Cost]) -> Iterator[list[object]]:
        for name in (OURS, EXACT, PEER, CEILING):
            cost = costs[name]
            cpu, peak = ("", "") if name == CEILING else (cost.own_cpu, cost.peak_mib)
            yield [case * (name == OURS), name, cost.per_second, cpu, cost.database_cpu, peak]

    header = ["Case", "Writer", "Rows/s", "Own CPU, µs/row", "Database CPU, µs/row", "Peak MiB"]
    return table(header, (row for each in results.items() for row in rows(*each)), labels=2)


def _verdicts(results: Results) -> str:
    def row(case: str, costs: dict[str, Cost]) -> list[str]:
        ours, peer = costs[OURS], costs[PEER]
        speed, ceiling = (ours.per_second / each.per_second for each in (peer, costs[CEILING]))
        cpu, database = ours.own_cpu / peer.own_cpu, ours.database_cpu / peer.database_cpu
        memory, exact = ours.peak_mib / peer.peak_mib, costs[EXACT].per_second / ours.per_second
        return [
            case,
            judged(f"{speed:.2f} times; {ceiling:.0%}", speed >= 2 or ceiling >= 0.8),
            judged(f"{cpu:.0%}", cpu <= 0.25),
            judged(f"{database:.0%}", database < 1),
            judged(f"{memory:.1%}", memory <= 0.1),
            judged(f"{exact:.0%}", exact >= 0.9),
        ]

    header = ["Case", "Rows/s to the peer; to the file", "Own CPU", "Database CPU", "Peak memory"]
    targets = ["Target", "2 times, or 80%", "at most 25%", "below 100%", "at most 10%", "90%"]
    return table([*header, "`exactlyOnce`"], [targets, *itertools.starmap(row, results.items())])


def measure(lab: Lab) -> Iterator[str]:
    cases = itertools.starmap(Case, itertools.product(SIZES, DATABASES, (False, True)))
    wanted = [case for case in cases if lab.options.wants(str(case))]
    worker = lab.start(Connect(lab.place("connect"), lab.topics))
    results = {str(case): _compare(lab, case, worker, case is wanted[0]) for case in wanted}
    yield _verdicts(results)
    yield _costs(results)
