"""Starting positions, lag and retention."""

import time

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import NewPartitions

from support import holds_for, unique, wait_until
from support.kafka_sink import filled, numbered, wait_for_lag, wait_for_problem
from support.manifests import condition
from support.topics import Record

EXPIRED = "gaardrail_messages_expired_total"


def test_start_at_latest_applies_once(sink, topics):
    topic = filled(topics, 100, partitions=2)
    run = sink.drain(topic.spec(startAt="latest"))
    wait_until(lambda: topic.committed() == {0: 50, 1: 50})
    run.stop()

    topics.admin.create_partitions([NewPartitions(topic.name, 3)])[topic.name].result()
    topic.partitions = 3
    topic.end_offsets()
    topic.produce(numbered(range(100, 130)))
    run.start()
    sink.expect(range(100, 130))


def test_messages_removed_while_we_were_away_are_counted_and_never_skip_to_the_end(sink, topics):
    topic = filled(topics, 1000)
    topic.commit({0: 100})
    topic.delete_before(400)
    run = sink.drain(topic.spec(startAt="latest"))
    sink.expect(range(400, 1000))
    wait_until(lambda: run.metric(EXPIRED) == 300)
    assert "removed 300 messages" in run.logs()

    other = filled(topics, 1000)
    other.commit({0: 100})
    other.delete_before(300)
    run.edit({"queue": other.spec()})
    wait_until(lambda: run.metric(EXPIRED) == 500, "the next topic's loss")


def test_messages_removed_in_mid_drain_are_counted_exactly(sink, topics):
    topic = topics.create()
    topic.produce(numbered(range(10_000), padding=1000))
    run = sink.drain(topic.spec(), rate=5)
    wait_until(sink.count)
    topic.delete_before(9000)
    run.edit({"rate": {"max": 100_000}})
    wait_until(lambda: topic.lag() == 0)

    numbers = sink.numbers()
    reached = len(numbers) - 1000
    assert numbers == [*range(reached), *range(9000, 10_000)]
    wait_until(lambda: run.metric(EXPIRED) == 9000 - reached > 0)


def test_an_offset_past_the_end_goes_on_from_the_earliest(sink, topics):
    topic = filled(topics, 100)
    topic.commit({0: 5000})
    sink.drain(topic.spec(startAt="latest"))
    sink.expect(range(100))
    wait_until(lambda: topic.committed() == {0: 100})


def test_exactly_once_repeats_nothing_when_someone_commits_past_the_end(sink, topics):
    topic = filled(topics, 100)
    run = sink.drain(topic.spec(), delivery={"guarantee": "exactlyOnce"})
    sink.expect(range(100))
    run.stop()
    topic.commit({0: 5000})
    topic.produce(numbered(range(100, 110)))
    run.start()
    wait_until(lambda: topic.committed() == {0: 110})
    sink.expect(range(110))


def test_with_no_commit_lag_counts_from_the_first_message_that_is_left(sink, topics):
    topic = filled(topics, 1000)
    topic.delete_before(400)
    run = sink.drain(topic.spec(), suspend=True)
    wait_for_lag(run, 600)
    assert run.metric(EXPIRED) == 0
    assert topics.members(topic.group) == []
    assert topic.committed() == {}


def test_lag_follows_the_producer_while_we_are_throttled(sink, topics):
    topic = filled(topics, 20_000, partitions=2)
    run = sink.drain(topic.spec(), rate=0.001)
    wait_until(topic.committed)
    topic.produce(numbered(range(5000)))
    wait_for_lag(run, 25_000 - sink.count())


def test_a_transactional_topic_drains_to_lag_0_without_its_aborted_messages(sink, topics, rig):
    topic = topics.create(partitions=2)
    producer = Producer(rig.kafka.client_settings() | {"transactional.id": unique("writer")})
    producer.init_transactions()
    commit, abort = producer.commit_transaction, producer.abort_transaction
    for start, end in [(0, commit), (1000, abort), (10, commit), (2000, abort)]:
        producer.begin_transaction()
        for index, value in enumerate(numbered(range(start, start + 10))):
            producer.produce(topic.name, value, partition=index % 2)
        producer.flush()
        end()

    run = sink.drain(topic.spec())
    wait_until(lambda: topic.lag() == 0)
    wait_for_lag(run, 0)
    sink.expect(range(20))
    assert run.metric(EXPIRED) == 0

    # Someone else's group, which has committed before the last message, or only the last marker.
    for behind, lag in [(8, 16), (1, 0)]:
        group = unique("others")
        topic.commit({at: end - behind for at, end in topic.end_offsets().items()}, group)
        run.edit({"suspend": True, "queue": topic.spec(group=group)})
        wait_for_lag(run, lag)


def test_a_compacted_topic_drains_to_lag_0_and_its_holes_are_no_loss(sink, topics):
    config = {"cleanup.policy": "compact", "segment.ms": 100, "min.cleanable.dirty.ratio": 0}
    topic = topics.create(config=config)
    topic.produce(Record({"n": n}, key=str(n % 10)) for n in range(1000))

    def compacted():
        topic.produce([Record({"n": 5000}, key="rolls the segment")])
        return len(topic.read()) < 500

    wait_until(compacted, every=1)
    run = sink.drain(topic.spec())
    wait_until(lambda: topic.lag() == 0)
    wait_for_lag(run, 0)
    assert [n for n in sink.numbers() if n < 5000] == list(range(990, 1000))
    assert run.metric(EXPIRED) == 0


@pytest.mark.parametrize("guarantee", ["atLeastOnce", "exactlyOnce"])
@pytest.mark.parametrize("unseen", [False, True], ids=["while-watching", "unseen"])
def test_a_topic_that_is_made_again_is_drained_from_its_start(sink, topics, guarantee, unseen):
    topic = topics.create(partitions=2)
    run = sink.drain(topic.spec(startAt="latest"), delivery={"guarantee": guarantee})
    wait_until(topic.committed)
    topic.produce(numbered(range(100)))
    wait_until(lambda: topic.lag() == 0)

    if unseen:
        run.freeze()
    topic.delete()
    if not unseen:
        wait_for_problem(run, "TopicMissing")
    # Longer than the old one, so that the old offsets are valid in it.
    topics.create(partitions=2, name=topic.name).produce(numbered(range(100, 1000)))
    run.thaw()
    sink.expect(range(1000))
    wait_until(lambda: topic.committed() == {0: 450, 1: 450})


def test_a_pace_that_retention_will_overtake_is_a_warning_until_it_is_raised(sink, topics):
    topic = filled(topics, 20_000, retention_ms=600_000)
    run = sink.drain(topic.spec(), rate=5)
    assert "retention" in run.wait_for("RetentionAtRisk")["message"]
    run.edit({"rate": {"max": 100_000}})
    wait_until(lambda: condition(run.status(), "RetentionAtRisk").get("status") != "True")


def test_a_pace_that_will_finish_in_time_is_no_warning(sink, topics):
    topic = filled(topics, 20_000, retention_ms=3_600_000)
    run = sink.drain(topic.spec(), rate=100)
    wait_until(sink.count)
    holds_for(7, lambda: run.condition("RetentionAtRisk").get("status") != "True")


@pytest.mark.parametrize("suspend", [False, True], ids=["in-hand", "not-joined"])
def test_age_is_that_of_the_oldest_message_that_waits(sink, topics, suspend):
    topic = topics.create(partitions=2)
    now = time.time()
    for partition, age in [(0, 100), (1, 9000), (1, 500)]:
        stamp = int((now - age) * 1000)
        topic.produce([Record({"n": 0}, partition=partition, timestamp_ms=stamp)] * 10)
    topic.commit({1: 10})
    band = {"act": 1e6, "relax": 1e5, "whenHigh": "decrease", "stepSize": 1}
    run = sink.drain(
        topic.spec(),
        rate=0.001,
        controller={"type": "band", "band": band},
        metrics={"queue": {"signal": "age"}},
        suspend=suspend,
    )
    wait_until(lambda: 500 <= run.status().get("terms", {}).get("measured", 0) < 600)
