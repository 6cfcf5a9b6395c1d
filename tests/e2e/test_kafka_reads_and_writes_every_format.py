"""Codecs, envelopes, dead letters and publishing."""

import base64
import json
import urllib.request
from datetime import datetime

from support import holds_for, unique, wait_until
from support.kafka_sink import filled, numbered
from support.topics import Record


def envelope(body):
    return json.dumps({"id": "1", "body": base64.b64encode(body.encode()).decode()}).encode()


def test_all_four_codecs_are_read(sink, topics):
    topic = topics.create()
    for index, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        values = numbered(range(index * 500, (index + 1) * 500), padding=100)
        topic.produce(values, {"compression.type": codec})
    sink.drain(topic.spec())
    sink.expect(range(2000))


def test_messages_larger_than_the_prefetch_are_read(sink, topics):
    topic = topics.create(partitions=3, config={"max.message.bytes": 8 << 20})
    topic.produce(numbered(range(6), padding=4 << 20))
    sink.drain(topic.spec())
    sink.expect(range(6))


def test_a_dead_letter_has_the_original_bytes_with_origin_and_reason(sink, topics):
    topic, dead = topics.create(), topics.create()
    bad = Record(envelope("not JSON"), key=b"\xff", headers={"trace": b"\0"})
    topic.produce([envelope('{"n": 0}'), bad, b"no envelope", envelope('{"n": 1}')])
    sink.drain(topic.spec(format="envelope"), delivery={"deadLetter": {"topic": dead.name}})
    sink.expect(range(2))

    first, second = dead.read()
    assert (first.key(), first.value()) == (bad.key, bad.value)
    headers = dict(first.headers())
    assert headers.pop("gaardrail-reason")
    assert headers == {
        "trace": b"\0",
        "gaardrail-topic": topic.name.encode(),
        "gaardrail-partition": b"0",
        "gaardrail-offset": b"1",
        "gaardrail-timestamp": str(topic.read()[1].timestamp()[1]).encode(),
        "gaardrail-group": topic.group.encode(),
    }
    assert second.value() == b"no envelope"
    assert b"envelope" in dict(second.headers())["gaardrail-reason"]


def test_the_offset_holds_until_the_dead_letter_topic_exists(sink, topics):
    topic, name = filled(topics, 5), unique("dead")
    topic.produce(["not JSON", *numbered(range(5, 10))])
    run = sink.drain(topic.spec(), delivery={"deadLetter": {"topic": name}})
    (blocked,) = wait_until(lambda: run.status().get("blocked"))
    assert f'"{name}" does not exist' in blocked["reason"]
    assert run.wait_for("QueueReady", "False")["reason"] == "TopicMissing"
    wait_until(lambda: topic.committed() == {0: 5})
    holds_for(1.5, lambda: topic.committed() == {0: 5})

    dead = topics.create(name=name)
    sink.expect(range(10))
    assert [each.value() for each in dead.read()] == [b"not JSON"]
    run.wait_for("Ready")


def test_a_published_message_is_wrapped_and_goes_to_a_partition_that_is_drained(sink, topics):
    topic = topics.create(partitions=8)
    run = sink.drain(topic.spec(format="envelope", partitions=[5]))
    body = json.dumps({"payload": '{"n": 0}'}).encode()
    request = urllib.request.Request(
        f"{run.url}/messages", body, {"Content-Type": "application/json"}
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        identity = json.load(reply)["id"]

    (message,) = topic.read()
    value = json.loads(message.value())
    assert (message.key().decode(), value["id"], message.partition()) == (identity, identity, 5)
    assert datetime.fromisoformat(value["created_at"][:19])
    sink.expect(range(1))
