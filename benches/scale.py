"""What many resources cost one replica: `python -m benches.scale [many] [kafka] [churn]`.

Measures `$GAARDRAIL`, which should be a release build, under the chart's RBAC on an API server of
its own. Exits with 1 if a figure misses its target.
"""

import argparse
import asyncio
import contextlib
import http.client
import json
import resource as limits
import ssl
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil

from benches.measure import figure, judged, table
from rig.base import HOST, free_port, say
from rig.kafka import Kafka
from rig.kubernetes import ApiServer, Etcd
from rig.pki import Authority
from support import unique, wait_until
from support.kubectl import Kubectl
from support.manifests import Object, condition, resource
from support.operators import Release, fixed_rate
from support.process import Gaardrail, Process
from support.topics import Topics

#: Long enough for every resource to write its figures, and for two scrapes.
STEADY_SECONDS = 30
SCRAPE_SECONDS = 15
CONNECTIONS = 4


@dataclass
class Figure:
    name: str
    value: float
    at_most: float | None = None

    @property
    def misses(self) -> bool:
        return self.at_most is not None and self.value > self.at_most

    def row(self) -> list[object]:
        target = "" if self.at_most is None else figure(self.at_most)
        return [self.name, judged(figure(self.value), not self.misses), target]


class Sink:
    """An HTTP target cheap enough to share the machine."""

    def __init__(self) -> None:
        self.requests = 0
        #: When each body first arrived.
        self.first_seen: dict[str, float] = {}
        port = free_port()
        self.url = f"http://{HOST}:{port}"
        loop = asyncio.new_event_loop()
        loop.run_until_complete(asyncio.start_server(self._serve, HOST, port, backlog=4096))
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(asyncio.IncompleteReadError, OSError):
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                length = int(head.partition(b"content-length:")[2].partition(b"\r")[0])
                body = await reader.readexactly(length)
                self.requests += 1
                self.first_seen.setdefault(body.decode(), time.monotonic())
                writer.write(b"HTTP/1.1 204 No Content\r\n\r\n")


class Tenant:
    """One namespace's Gaardrails, changed without kubectl's start-up cost and seen by a watch."""

    def __init__(self, server: ApiServer, namespace: str) -> None:
        self.ready: set[str] = set()
        #: When each (name, observedGeneration) was first stored.
        self.observed: dict[tuple[str, int], float] = {}
        self._path = f"/apis/gaardrail.io/v1alpha1/namespaces/{namespace}/gaardrails"
        tls = ssl.create_default_context(cafile=Authority().cert)
        tls.load_cert_chain(server.admin.cert, server.admin.key)
        self._connect = partial(http.client.HTTPSConnection, HOST, server.port, context=tls)
        self._watch = self._connect()
        self._watch.request("GET", f"{self._path}?watch=true&resourceVersion=0")
        threading.Thread(target=self._follow, daemon=True).start()

    def create(self, specs: Mapping[str, Object]) -> None:
        self._send("POST", [("", resource(*each)) for each in specs.items()])

    def edit(self, name: str, patch: Object) -> None:
        self._send("PATCH", [(f"/{name}", {"spec": patch})])

    def delete(self, names: Iterable[str]) -> None:
        self._send("DELETE", [(f"/{name}", {}) for name in names])

    def _send(self, method: str, requests: Sequence[tuple[str, Object]]) -> None:
        """On several connections, as a GitOps tool would, so that the client is not the limit."""
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"

        def send_share(first: int) -> None:
            with contextlib.closing(self._connect()) as server:
                for path, body in requests[first::CONNECTIONS]:
                    headers = {"Content-Type": kind}
                    server.request(method, self._path + path, json.dumps(body), headers)
                    reply = server.getresponse()
                    text = reply.read()
                    assert reply.status < 300, text

        with ThreadPoolExecutor(CONNECTIONS) as pool:
            list(pool.map(send_share, range(min(CONNECTIONS, len(requests)))))

    def _follow(self) -> None:
        with contextlib.suppress(OSError, http.client.HTTPException):
            for line in self._watch.getresponse():
                seen = json.loads(line)["object"]
                name, status = seen["metadata"]["name"], seen["status"]
                self.observed.setdefault((name, status["observedGeneration"]), time.monotonic())
                if condition(status, "Ready").get("status") == "True":
                    self.ready.add(name)
                else:
                    self.ready.discard(name)


@dataclass
class Bench:
    server: ApiServer
    directory: Path
    sink: Sink

    @contextlib.contextmanager
    def operator(self) -> Iterator[tuple[Process, psutil.Process, Tenant]]:
        """A fresh replica and an empty namespace."""
        kubectl = Kubectl(self.server, unique("bench"))
        kubectl("create", "namespace", kubectl.namespace)
        with contextlib.closing(Gaardrail(self.directory / kubectl.namespace)) as gaardrail:
            replica = Release(kubectl, gaardrail, self.directory).start()
            assert replica.process
            yield replica, replica.process, Tenant(self.server, kubectl.namespace)

    def spec(self, body: str, **patch: object) -> Object:
        return fixed_rate(self.sink.url, rate=1, body=body, metrics=None, **patch)


def cpu_seconds(process: psutil.Process) -> float:
    return float(sum(process.cpu_times()[:2]))


def memory_mib(process: psutil.Process, field: str = "VmRSS") -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) / 1024


def fleet(bench: Bench, count: int) -> dict[str, float]:
    say(f"running {count} resources")
    with bench.operator() as (replica, process, tenant):
        began = time.monotonic()
        tenant.create({f"r{n}": bench.spec("tick") for n in range(count)})
        created = time.monotonic()
        # The queue of first statuses is at its longest.
        early_edit_seconds = edit(bench, tenant, "r0")
        wait_until(lambda: len(tenant.ready) == count, "all to be Ready", timeout=300)
        ready_seconds, start_cpu = time.monotonic() - began, cpu_seconds(process)

        def totals() -> list[float]:
            writes = replica.metric("gaardrail_operator_status_writes_total") or 0
            return [time.monotonic(), cpu_seconds(process), bench.sink.requests, writes]

        before = totals()
        for _ in range(STEADY_SECONDS // SCRAPE_SECONDS):
            time.sleep(SCRAPE_SECONDS)
            after = totals()
        seconds, cpu, messages, writes = (b - a for a, b in zip(before, after, strict=True))
        edit_seconds = [edit(bench, tenant, f"r{n}") for n in range(1, count, count // 10)]
        return {
            "seconds to create them": created - began,
            "seconds from the first creation until all are Ready": ready_seconds,
            "CPU seconds until then": start_cpu,
            "messages a second": messages / seconds,
            "cores": cpu / seconds,
            "peak MiB": memory_mib(process, "VmHWM"),
            "status writes a second": writes / seconds,
            "seconds until an edit shows, while they start": early_edit_seconds,
            "seconds until an edit shows, worst of 10": max(edit_seconds),
        }


def edit(bench: Bench, tenant: Tenant, name: str) -> float:
    body, began = unique("edited"), time.monotonic()
    tenant.edit(name, {"queue": {"constant": {"body": body}}})
    shown = wait_until(lambda: tenant.observed.get((name, 2)), "an edit", every=0.02)
    wait_until(lambda: body in bench.sink.first_seen, "the edited message")
    return shown - began


def many(bench: Bench) -> Iterator[Figure]:
    small, large = fleet(bench, 100), fleet(bench, 1000)
    targets = {
        "seconds from the first creation until all are Ready": 30,
        "cores": 0.25,
        "peak MiB": 150,
        "status writes a second": 50.5,
        "seconds until an edit shows, while they start": 1,
        "seconds until an edit shows, worst of 10": 1,
    }
    yield from (Figure(f"1,000: {name}", value, targets.get(name)) for name, value in large.items())
    for name in ("cores", "peak MiB"):
        yield Figure(f"100: {name}", small[name])
        yield Figure(f"1,000 over 100: {name}", large[name] / small[name], 10)


def kafka(bench: Bench) -> Iterator[Figure]:
    count = 20
    say(f"running {count} resources on a Kafka backlog of 100 MB")
    with Kafka(bench.directory / "kafka") as broker, bench.operator() as (replica, process, tenant):
        topic = Topics(broker).create(partitions=6)
        topic.produce("x" * 1000 for _ in range(100_000))

        def memory_with(names: Sequence[str]) -> tuple[float, int]:
            queues = {name: {"constant": None, **topic.spec(group=name)} for name in names}
            tenant.create({name: bench.spec("", queue=queue) for name, queue in queues.items()})
            processed = "gaardrail_messages_processed_total"
            wait_until(lambda: all(replica.metric(processed, name=n) for n in names), every=1)
            time.sleep(10)
            return memory_mib(process), process.num_threads()

        # The first pays for the client's code and tables.
        before, after = memory_with(["first"]), memory_with([f"k{n}" for n in range(count)])
        yield Figure("Kafka: MiB for each resource", (after[0] - before[0]) / count, 8)
        yield Figure("Kafka: threads for each resource", (after[1] - before[1]) / count)


def churn(bench: Bench) -> Iterator[Figure]:
    say("creating and deleting 2,000 resources, 100 at a time")
    with bench.operator() as (replica, process, tenant):

        def run_and_delete(names: set[str]) -> None:
            tenant.create({name: bench.spec(name) for name in names})
            wait_until(lambda: names <= bench.sink.first_seen.keys(), "a message of each")
            tenant.delete(names)

        def after_rounds(rounds: int) -> list[float]:
            for _ in range(rounds):
                run_and_delete({unique("churn") for _ in range(100)})
            wait_until(lambda: "churn" not in replica.get("/metrics"), "the series to go")
            time.sleep(15)  # Idle threads end after 10 s.
            # The API client keeps a bounded pool of idle connections for a while.
            connections = process.net_connections("tcp4")
            pooled = sum(bool(c.raddr) and c.raddr[1:] == (bench.server.port,) for c in connections)
            return [memory_mib(process), process.num_threads(), process.num_fds() - pooled]

        fresh = memory_mib(process)
        # The allocator keeps what 100 resources once needed, so the start is after a first 100.
        before, after = after_rounds(1), after_rounds(20)
        yield Figure("Churn: MiB of a fresh process", fresh)
        for name, start, end, slack in zip(
            ("MiB", "threads", "descriptors, but for the API server's"),
            before,
            after,
            (0.1 * before[0], 0, 0),
            strict=True,
        ):
            yield Figure(f"Churn: {name}, before", start)
            yield Figure(f"Churn: {name}, after", end, start + slack)


PARTS: dict[str, Callable[[Bench], Iterator[Figure]]] = {
    part.__name__: part for part in (many, kafka, churn)
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; default: all")
    names = parser.parse_args().parts or list(PARTS)
    if unknown := set(names) - PARTS.keys():
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    # Each resource holds a connection to the sink.
    _, most_files = limits.getrlimit(limits.RLIMIT_NOFILE)
    limits.setrlimit(limits.RLIMIT_NOFILE, (most_files, most_files))
    with contextlib.ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        etcd = stack.enter_context(Etcd(directory / "etcd"))
        server = stack.enter_context(ApiServer(directory / "apiserver", etcd))
        Kubectl(server).install_crd()
        bench = Bench(server, directory, Sink())
        figures = [each for name in names for each in PARTS[name](bench)]
    print(table(["Figure", "Measured", "At most"], map(Figure.row, figures)))
    return int(any(each.misses for each in figures))


if __name__ == "__main__":
    sys.exit(main())
