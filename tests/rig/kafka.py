"""Apache Kafka: one KRaft node, with a listener for each way of connecting."""

import base64
import logging
import socket
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient, ClusterMetadata

from rig import tools
from rig.base import HOST, run
from rig.pki import LOOPBACK_NAMES, Authority
from rig.server import Server

LISTENERS = {
    "plain": "PLAINTEXT",
    "tls": "SSL",
    "mtls": "SSL",
    "sasl": "SASL_PLAINTEXT",
    "sasltls": "SASL_SSL",
    "controller": "PLAINTEXT",
}
SCRAM = ("SCRAM-SHA-256", "SCRAM-SHA-512")

# Clients warn of every retry. Only pytest shows that, and only for a test that failed.
_CLIENT_LOG = logging.getLogger("librdkafka")
_CLIENT_LOG.addHandler(logging.NullHandler())

_SETTINGS = {
    "node.id": 1,
    "log.dirs": "data",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "plain",
    "auto.create.topics.enable": "false",
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    # Tests should not have to wait for groups, retention, compaction or a crashed broker's lease.
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 500,
    "log.initial.task.delay.ms": 1000,
    "log.retention.check.interval.ms": 1000,
    "log.segment.delete.delay.ms": 1000,
    "log.cleaner.backoff.ms": 1000,
    "broker.heartbeat.interval.ms": 1000,
    "broker.session.timeout.ms": 6000,
    # Small, and quiet when idle.
    "log.cleaner.dedupe.buffer.size": 8 << 20,
    "metadata.max.idle.interval.ms": 0,
    "num.network.threads": 1,
    "num.io.threads": 2,
    "background.threads": 2,
    "ssl.keystore.type": "PEM",
    "ssl.keystore.location": "keystore.pem",
    "ssl.truststore.type": "PEM",
    "listener.name.mtls.ssl.client.auth": "required",
    "sasl.enabled.mechanisms": ",".join(("PLAIN", *SCRAM)),
}


class Kafka(Server):
    """`settings` override the broker's properties; `names` are those in its certificate.

    With `joins` it is a further broker of that node's cluster, and `settings` give its `node.id`.
    """

    username = "rig"
    password = "rig-password"
    not_ready = (OSError, KafkaException)

    def __init__(
        self,
        directory: Path,
        settings: Mapping[str, object] | None = None,
        names: Sequence[str] = LOOPBACK_NAMES,
        joins: "Kafka | None" = None,
    ) -> None:
        super().__init__(directory)
        self.settings = dict(settings or {})
        self._names = names
        self._joins = joins

    def address(self, listener: str = "plain") -> str:
        """`host:port` of one of `LISTENERS`. Both SASL listeners take PLAIN and SCRAM."""
        return f"{HOST}:{self.port_for(listener)}"

    @property
    def port(self) -> int:
        return self.port_for("plain")

    def advertise(self, port: int) -> None:
        """From the next start, sends clients of the plain listener to `port`: a proxy's."""
        self.use_port(port, "advertised")

    def client_settings(self) -> dict[str, Any]:
        """What a confluent-kafka client needs."""
        return {"bootstrap.servers": self.address(), "logger": _CLIENT_LOG}

    def initialize(self) -> None:
        identity = Authority().issue(self.directory, "kafka", self._names)
        keystore = identity.key.read_text() + identity.cert.read_text()
        (self.directory / "keystore.pem").write_text(keystore)
        cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        if self._joins:
            cluster = str(self._joins.metadata().cluster_id)
        users = [f"--add-scram={m}=[name={self.username},password={self.password}]" for m in SCRAM]
        arguments = ["format", f"--cluster-id={cluster}", "--config", self._write_properties()]
        run(*_java("kafka.tools.StorageTool"), *arguments, *users, cwd=self.directory)

    def command(self) -> Sequence[object]:
        return [*_java("kafka.Kafka"), self._write_properties()]

    def metadata(self) -> ClusterMetadata:
        return AdminClient(self.client_settings()).list_topics(timeout=2)

    def probe(self) -> object:
        socket.create_connection((HOST, self.port), timeout=1).close()
        return self.metadata().brokers

    def _write_properties(self) -> Path:
        bound = {name: self.address(name) for name in LISTENERS}
        if self._joins:
            del bound["controller"]
        advertised = dict(bound)
        if (self.directory / "advertised.port").exists():
            advertised["plain"] = self.address("advertised")
        properties = {
            **_SETTINGS,
            "listeners": ",".join(f"{name}://{at}" for name, at in bound.items()),
            "advertised.listeners": ",".join(f"{name}://{at}" for name, at in advertised.items()),
            "listener.security.protocol.map": ",".join(map(":".join, LISTENERS.items())),
            "controller.quorum.voters": f"1@{(self._joins or self).address('controller')}",
            "process.roles": "broker" if self._joins else "broker,controller",
            "ssl.truststore.location": Authority().cert,
        }
        security = "org.apache.kafka.common.security"
        plain = (
            f'{security}.plain.PlainLoginModule required user_{self.username}="{self.password}";'
        )
        for listener in ("sasl", "sasltls"):
            properties[f"listener.name.{listener}.plain.sasl.jaas.config"] = plain
            for mechanism in SCRAM:
                key = f"listener.name.{listener}.{mechanism.lower()}.sasl.jaas.config"
                properties[key] = f"{security}.scram.ScramLoginModule required;"
        file = self.directory / "server.properties"
        file.write_text("".join(f"{k}={v}\n" for k, v in (properties | self.settings).items()))
        return file


def _java(main_class: str) -> list[object]:
    return [
        tools.java(),
        "-Xmx512m",
        # The optimizing compiler would take more CPU than it saves, from the tests beside it.
        "-XX:TieredStopAtLevel=1",
        "-XX:+UseSerialGC",
        "-XX:-UsePerfData",
        "-Djava.net.preferIPv4Stack=true",
        "-Dorg.slf4j.simpleLogger.showDateTime=true",
        "-cp",
        tools.kafka() / "*",
        main_class,
    ]
