"""Memory, traffic and fairness, whatever the backlog and the number of partitions."""

import time

import pytest

from rig.kafka import Kafka
from support import holds_for, wait_until
from support.kafka_sink import filled, kafka_threads, numbered, wait_for_lag, wait_for_problem
from support.topics import Record, Topics

MIB = 1 << 20


def own_memory(run):
    """Leaves out the pages of the executable, which resources share."""
    memory = run.process.memory_info()
    return memory.rss - memory.shared


@pytest.mark.parametrize(("partitions", "codec"), [(1, "zstd"), (64, "none")])
def test_the_rate_holds_for_the_whole_topic_and_no_partition_starves(
    sink, topics, partitions, codec
):
    topic = topics.create(partitions)
    each = numbered(range(64_000 // partitions), padding=700)
    records = (Record(value, partition=at) for at in range(partitions) for value in each)
    topic.produce(records, {"linger.ms": 1000, "compression.type": codec})
    idle = sink.drain(topics.create().spec())
    run = sink.drain(topic.spec(), rate=200)
    idle.wait_for("Ready")

    wait_until(lambda: sink.partitions() == partitions)
    wait_until(lambda: sink.count() >= 1000)
    assert sink.count() <= 200 * sink.seconds_since_first() + 50
    wait_until(lambda: own_memory(run) - own_memory(idle) < 8 * MIB, timeout=20)

    run.edit({"rate": {"max": 1_000_000}})
    wait_until(lambda: topic.lag() == 0, timeout=120)
    assert sink.count() == 64_000
    assert sink.is_in_partition_order()


def test_a_blocked_partition_with_a_large_backlog_does_not_hold_up_the_others(sink, topics):
    topic = topics.create(partitions=2)
    blocked = ["not JSON", *numbered(range(5000), padding=1000)]
    topic.produce(Record(value, partition=0) for value in blocked)
    run = sink.drain(topic.spec())
    wait_until(lambda: run.status().get("blocked"))
    topic.produce(Record(value, partition=1) for value in numbered(range(5000), padding=1000))
    sink.expect(range(5000))
    wait_until(lambda: topic.committed() == {0: 0, 1: 5000})


def test_a_trickle_fetches_little_and_a_broker_that_moves_is_found(sink, proxy, tmp_path, cleanup):
    broker = Kafka(tmp_path / "kafka")
    wire = proxy(broker.port)
    broker.advertise(wire.port)
    topic = Topics(cleanup.enter_context(broker)).create(partitions=3)
    topic.produce(numbered(range(30_000), padding=1000))

    before = wire.bytes_to_client
    run = sink.drain(topic.spec(), rate=1)
    wait_until(lambda: sink.count() >= 4)
    filled_up = wire.bytes_to_client
    assert filled_up - before < 6 * MIB
    holds_for(4, lambda: wire.bytes_to_client - filled_up < MIB // 4, "fetching next to nothing")

    broker.kill()
    wait_for_problem(run, "Unreachable")
    # It comes back at an address that only the listed broker can tell.
    wire.refusing, attempts, since = True, wire.connections, time.monotonic()
    broker.advertise(broker.port)
    broker.start()
    run.edit({"rate": {"max": 100_000}})
    wait_for_lag(run, 0)
    assert set(sink.numbers()) == set(range(30_000))
    run.wait_for("Ready")
    most = 50 + 15 * (time.monotonic() - since)  # A loaded machine is slow to start the broker.
    assert wire.connections - attempts < most, "it reconnected without backing off"


def test_threads_and_descriptors_are_released_with_the_queue(sink, topics):
    topic = filled(topics, 10)
    run = sink.drain({"constant": {"body": '{"n": -1}'}}, rate=1, workers=1)
    wait_until(sink.count)

    descriptors = run.process.num_fds()
    for _ in range(3):
        run.edit({"queue": {"constant": None, **topic.spec()}})
        wait_until(lambda: topics.members(topic.group) and kafka_threads(run))
        run.edit({"queue": {"kafka": None, "constant": {"body": '{"n": -1}'}}})
        wait_until(lambda: not kafka_threads(run))
    wait_until(lambda: run.process.num_fds() <= descriptors + 1)
