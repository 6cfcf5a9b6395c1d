"""A cluster of two, whose second broker dies, and comes back with or without all that it had."""

import shutil

import pytest

from rig.kafka import Kafka
from support import wait_until
from support.kafka_sink import KafkaSink, numbered, wait_for_lag, wait_for_problem
from support.topics import Record, Topics

QUICK_TO_FENCE = {"broker.heartbeat.interval.ms": 500, "broker.session.timeout.ms": 3000}


@pytest.fixture
def cluster(private):
    """The first broker's topics, and the second broker."""
    first = private(Kafka, QUICK_TO_FENCE)
    return Topics(first), private(Kafka, QUICK_TO_FENCE | {"node.id": 2}, joins=first)


def fill(topic, numbers, partition):
    topic.produce(Record(value, partition=partition) for value in numbered(numbers))


def test_partitions_that_have_a_leader_are_drained_and_the_others_named(
    cluster, sink, gaardrail, new_database
):
    topics, second = cluster
    # The second broker coordinates every group, and leads a topic that can fail over.
    topics.create(name="__consumer_offsets", replicas=[[2, 1]])
    replicated, topic = topics.create(replicas=[[2, 1]]), topics.create(3, replicas=[[1], [2], [2]])
    other, once = KafkaSink(gaardrail, new_database("postgres")), {"guarantee": "exactlyOnce"}
    follower, run = other.drain(replicated.spec()), sink.drain(topic.spec(), delivery=once)
    fill(replicated, range(100), 0)
    fill(topic, range(100), 0)
    fill(topic, range(100, 200), 1)
    wait_until(lambda: topic.lag() == replicated.lag() == 0)

    second.kill()
    assert "[1, 2]" in wait_for_problem(run, "LeaderMissing")
    fill(topic, range(200, 300), 0)
    sink.expect(range(300))
    fill(replicated, range(100, 200), 0)
    other.expect(range(200))
    wait_until(lambda: replicated.committed() == {0: 200})
    follower.wait_for("Ready")
    assert "LogTruncated" not in follower.logs()
    run.stop()

    # Two that start in the outage: one with a commit for each partition, and one with none.
    fill(topic, range(300, 400), 0)
    run.edit({"suspend": True})
    run.start()
    wait_for_lag(run, 100)
    run.edit({"suspend": None})
    sink.expect(range(400))
    sink.database.execute("TRUNCATE seen")
    newcomer = sink.drain(topic.spec(group="newcomer"), delivery=once)
    sink.expect([*range(100), *range(200, 400)])

    second.start()
    topic.end_offsets()
    fill(topic, range(400, 410), 2)
    sink.expect(sorted([*range(410), *range(400, 410)]))
    for each in (run, newcomer):
        each.wait_for("Ready")
        assert each.metric("gaardrail_messages_expired_total") == 0


def test_no_message_is_skipped_when_a_log_is_truncated(cluster, gaardrail, new_database, tmp_path):
    topics, second = cluster
    topics.create(name="__consumer_offsets", replicas=[[1]])
    # Each log goes from 200 messages back to 100, and then grows to `end` while its drain is
    # stopped or running. Two got to 200 without reading: from `latest`, and by what the table had
    # stored. The last has its commit restored too, so only the table knows of 200.
    cases = [
        (guarantee, end, state)
        for guarantee in ("atLeastOnce", "exactlyOnce")
        for end, state in [(150, "stopped"), (300, "stopped"), (300, "running")]
    ] + [
        ("exactlyOnce", 300, "latest"),
        ("exactlyOnce", 300, "passed"),
        ("exactlyOnce", 150, "restored"),
    ]
    logs = [topics.create(replicas=[[2]]) for _ in cases]
    sinks, runs = [KafkaSink(gaardrail, new_database("postgres")) for _ in cases], []
    for topic, sink, (guarantee, _, state) in zip(logs, sinks, cases, strict=True):
        fill(topic, range(100), 0)
        shutil.copytree(second.directory / "data" / f"{topic.name}-0", tmp_path / topic.name)
        fill(topic, range(100, 200), 0)
        start = "latest" if state == "latest" else "earliest"
        runs.append(sink.drain(topic.spec(startAt=start), delivery={"guarantee": guarantee}))
    for topic, run, (*_, state) in zip(logs, runs, cases, strict=True):
        wait_until(lambda topic=topic: topic.lag() == 0)
        if state == "passed":
            run.stop()
            topic.commit({0: 100})
            run.start()
            wait_until(lambda topic=topic: topic.lag() == 0)
        if state != "running":
            run.stop()
        if state == "restored":
            topic.commit({0: 100})

    second.kill()
    for topic in logs:
        log = second.directory / "data" / f"{topic.name}-0"
        shutil.rmtree(log)
        shutil.copytree(tmp_path / topic.name, log)
    second.start()
    for topic, run, (_, end, _) in zip(logs, runs, cases, strict=True):
        assert topic.end_offsets() == {0: 100}
        fill(topic, range(1100, 1000 + end), 0)
        run.start()

    for topic, sink, run, (_, end, state) in zip(logs, sinks, runs, cases, strict=True):
        sink.expect([*range(0 if state == "latest" else 200), *range(1100, 1000 + end)])
        wait_until(lambda run=run: "LogTruncated" in run.logs())
        wait_until(lambda topic=topic, end=end: topic.committed() == {0: end})

    # The new stream outlasts the process: the old row, at 200, says nothing of offset 150.
    runs[-1].restart()
    fill(logs[-1], range(1150, 1250), 0)
    sinks[-1].expect([*range(200), *range(1100, 1250)])
