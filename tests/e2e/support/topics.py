"""Kafka topics that belong to one test."""

import contextlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from confluent_kafka import (
    Consumer,
    ConsumerGroupTopicPartitions,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, NewTopic, OffsetSpec

from rig.kafka import Kafka
from support import unique, wait_until

TIMEOUT = 60


@dataclass
class Record:
    """Keys and values are bytes, text, None, or anything else as JSON."""

    value: object
    key: object = None
    partition: int | None = None
    headers: Mapping[str, str | bytes] | None = None
    timestamp_ms: int = 0


class Topics:
    """Makes topics on one broker, and deletes them at `close`."""

    def __init__(self, broker: Kafka) -> None:
        self.broker = broker
        self.admin = AdminClient(broker.client_settings())
        self._names: set[str] = set()

    def create(
        self,
        partitions: int = 1,
        config: Mapping[str, object] | None = None,
        name: str = "",
        replicas: list[list[int]] | None = None,
    ) -> "Topic":
        """`replicas` has the ids of each partition's brokers, its leader first."""
        topic = Topic(self, name or unique("topic"), partitions)
        settings = {key: str(value) for key, value in (config or {}).items()}
        placement: dict[str, Any] = {"replica_assignment": replicas} if replicas else {}
        new = NewTopic(topic.name, partitions, config=settings, **placement)
        self.admin.create_topics([new])[topic.name].result(TIMEOUT)
        self._names.add(topic.name)
        topic.end_offsets()  # Waits for the partitions' leaders.
        return topic

    def members(self, group: str) -> list[str]:
        """The ids of a group's members; a process that rejoins gets a new one."""
        description = self.admin.describe_consumer_groups([group])[group].result(TIMEOUT)
        return sorted(member.member_id for member in description.members)

    def close(self) -> None:
        if self._names and self.broker.process:
            for deleted in self.admin.delete_topics(list(self._names), request_timeout=5).values():
                with contextlib.suppress(KafkaException):  # The test may have deleted it.
                    deleted.result()


class Topic:
    def __init__(self, topics: Topics, name: str, partitions: int) -> None:
        self.name = name
        self.partitions = partitions
        #: The group that `spec` names, and that the methods here default to.
        self.group = f"{name}-group"
        self.broker = topics.broker
        self._admin = topics.admin

    def spec(self, **fields: object) -> dict[str, Any]:
        """`spec.queue` for this topic."""
        defaults = {"brokers": [self.broker.address()], "topic": self.name, "group": self.group}
        return {"kafka": defaults | fields}

    def produce(
        self, messages: Iterable[object], settings: Mapping[str, Any] | None = None
    ) -> None:
        """Sends `Record`s or bare values. Those with no key or partition are dealt out in turn."""
        failures: list[object] = []
        producer = Producer(
            {
                **self.broker.client_settings(),
                "enable.idempotence": True,
                "message.max.bytes": 64 << 20,
                "delivery.report.only.error": True,
                "on_delivery": lambda error, _: failures.append(error),
                **(settings or {}),
            }
        )
        for index, message in enumerate(messages):
            record = message if isinstance(message, Record) else Record(message)
            partition = record.partition
            if partition is None:
                partition = index % self.partitions if record.key is None else -1
            fields: dict[str, Any] = {"partition": partition, "timestamp": record.timestamp_ms}
            if record.headers:
                fields["headers"] = dict(record.headers)
            while True:
                try:
                    producer.produce(
                        self.name, _encode(record.value), _encode(record.key), **fields
                    )
                    break
                except BufferError:
                    producer.flush(0.05)
        assert producer.flush(TIMEOUT) == 0, "the broker did not take every message"
        assert not any(failures), failures[0]

    def read(self) -> list[Any]:
        """Every committed message that is in the topic, as confluent-kafka's `Message`s."""
        settings = {"group.id": unique("reader"), "enable.auto.commit": False}
        settings |= {"enable.partition.eof": True, "fetch.wait.max.ms": 10}
        messages, unread = [], self.partitions
        with contextlib.closing(Consumer(self.broker.client_settings() | settings)) as consumer:
            consumer.assign([TopicPartition(self.name, *at) for at in self.start_offsets().items()])
            while unread:
                message = consumer.poll(TIMEOUT)
                assert message is not None, "the broker did not answer"
                if not (error := message.error()):
                    messages.append(message)
                    continue
                assert error.name() == "_PARTITION_EOF", error
                consumer.pause([TopicPartition(self.name, message.partition() or 0)])
                unread -= 1
        return messages

    def start_offsets(self) -> dict[int, int]:
        return self._offsets(OffsetSpec.earliest())

    def end_offsets(self) -> dict[int, int]:
        return self._offsets(OffsetSpec.latest())

    def committed(self, group: str = "") -> dict[int, int]:
        """The next offset to read, for each partition that has a commit."""
        request = ConsumerGroupTopicPartitions(group or self.group, self._partitions())
        (reply,) = self._admin.list_consumer_group_offsets([request]).values()
        offsets = reply.result(TIMEOUT).topic_partitions
        return {each.partition: each.offset for each in offsets if each.offset >= 0}

    def commit(self, offsets: Mapping[int, int], group: str = "") -> None:
        """Sets the offsets of a group that has no members."""
        positions = [TopicPartition(self.name, *at) for at in offsets.items()]
        request = ConsumerGroupTopicPartitions(group or self.group, positions)
        (reply,) = self._admin.alter_consumer_group_offsets([request]).values()
        for each in reply.result(TIMEOUT).topic_partitions:
            assert each.error is None, each.error

    def lag(self, group: str = "") -> int:
        committed, start = self.committed(group), self.start_offsets()
        ends = self.end_offsets().items()
        return sum(end - max(committed.get(at, 0), start[at]) for at, end in ends)

    def delete_before(self, offset: int, partition: int = 0) -> None:
        """Removes old messages, as retention would."""
        position = TopicPartition(self.name, partition, offset)
        (reply,) = self._admin.delete_records([position]).values()
        reply.result(TIMEOUT)

    def delete(self) -> None:
        self._admin.delete_topics([self.name])[self.name].result(TIMEOUT)
        wait_until(lambda: self.name not in self._admin.list_topics(timeout=TIMEOUT).topics)

    def _partitions(self) -> list[TopicPartition]:
        return [TopicPartition(self.name, partition) for partition in range(self.partitions)]

    def _offsets(self, which: Any) -> dict[int, int]:
        def ask() -> dict[int, int]:
            self._admin.list_topics(self.name, TIMEOUT)  # Its cache outlives a broker's restart.
            replies = self._admin.list_offsets(dict.fromkeys(self._partitions(), which))
            return {at.partition: reply.result(TIMEOUT).offset for at, reply in replies.items()}

        # For a moment after its making, or the broker's start, a partition has no leader.
        return wait_until(ask, f"the offsets of {self.name}", ignoring=(KafkaException,))


def _encode(value: object) -> bytes | None:
    if value is None or isinstance(value, bytes):
        return value
    return (value if isinstance(value, str) else json.dumps(value)).encode()
