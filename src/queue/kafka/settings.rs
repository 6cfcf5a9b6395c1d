//! The spec, checked and turned into librdkafka's configuration.

use std::{ffi::CString, net::SocketAddr, time::Duration};

use rdkafka::{ClientConfig, config::RDKafkaLogLevel, error::KafkaError};

use crate::{
    api::{KAFKA_PROPERTIES, KafkaQueue, SaslMechanism},
    connect::{Context, MAX_MESSAGE_BYTES, Problem, address},
};

/// The longest wait for one answer of the cluster.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);

const CONSUMER: &[(&str, &str)] = &[
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("enable.partition.eof", "true"),
    ("isolation.level", "read_committed"),
    // Every partition starts from an explicit offset, so this is only for one that is out of range.
    ("auto.offset.reset", "earliest"),
    ("session.timeout.ms", "10000"),
    ("heartbeat.interval.ms", "500"),
    ("topic.metadata.refresh.interval.ms", "10000"),
    // librdkafka spends some 300 bytes on each message that it holds, so it holds one small fetch.
    ("queued.min.messages", "1"),
    ("fetch.queue.backoff.ms", "1"),
    ("fetch.max.bytes", "524288"),
    ("max.partition.fetch.bytes", "262144"),
    // Only a floor for fetch.max.bytes: a consumer is always sent at least one whole batch.
    ("message.max.bytes", "1000"),
    // Other requests to a broker, and a partition that resumes, wait behind an idle fetch.
    ("fetch.wait.max.ms", "100"),
];

const PRODUCER: &[(&str, &str)] = &[
    ("acks", "all"),
    ("linger.ms", "0"),
    ("message.timeout.ms", "10000"),
    ("topic.metadata.propagation.max.ms", "500"),
    // A message that fitted its topic only when compressed should fit the dead letters too.
    ("compression.type", "lz4"),
];

pub struct Settings {
    pub spec: KafkaQueue,
    pub group: String,
    pub topic: CString,
    pub brokers: CString,
    /// The SASL username and password, which are empty without SASL.
    pub login: [CString; 2],
    pub consumer: ClientConfig,
    pub producer: ClientConfig,
    /// How long after it was last seen running a member is sure to be in its group.
    pub claim_term: Duration,
}

impl Settings {
    pub fn new(spec: &KafkaQueue, context: &Context) -> Result<Self, Problem> {
        let resource = &context.resource;
        let group = spec.group.clone().unwrap_or_else(|| format!("gaardrail.{}.{}", resource.namespace, resource.name));
        if let Some(key) = spec.properties.keys().find(|key| !KAFKA_PROPERTIES.contains(&key.as_str())) {
            return Err(invalid(format!("properties: {key:?} is not allowed")));
        }
        spec.brokers.iter().try_for_each(|broker| check_broker(broker))?;

        let connection = connection(spec, context)?;
        let with = |defaults: &[(&str, &str)]| {
            let mut config = connection.clone();
            config.extend(defaults.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())));
            config.extend(spec.properties.clone());
            config
        };
        let (mut consumer, mut producer) = (with(CONSUMER), with(PRODUCER));
        // The debug log is the only place that tells of a new topic id before that topic's messages.
        consumer.set("group.id", &group).set("debug", "metadata").set_log_level(RDKafkaLogLevel::Debug);
        producer.set("message.max.bytes", (4 * MAX_MESSAGE_BYTES).to_string());
        consumer.create_native_config().map_err(|error| refused(&error))?;

        let text = |text: String| CString::new(text).map_err(|_| invalid("a name holds a NUL character"));
        let setting = |key| text(consumer.get(key).unwrap_or_default().to_owned());
        Ok(Self {
            spec: spec.clone(),
            group,
            topic: text(spec.topic.clone())?,
            brokers: text(spec.brokers.join(","))?,
            login: [setting("sasl.username")?, setting("sasl.password")?],
            claim_term: claim_term(&consumer)?,
            consumer,
            producer,
        })
    }

    /// The partitions to drain, of a topic that has `count`.
    pub fn partitions(&self, count: i32) -> Result<Vec<i32>, Problem> {
        let listed = |partition: &i32| self.spec.partitions.contains(&(*partition as u16));
        match self.spec.partitions.iter().find(|&&partition| i32::from(partition) >= count) {
            Some(missing) => Err(Problem::new(
                "PartitionMissing",
                format!(
                    "topic {:?} has no partition {missing}, only {count} from 0; correct partitions",
                    self.spec.topic
                ),
            )),
            None => Ok((0..count).filter(|partition| self.spec.partitions.is_empty() || listed(partition)).collect()),
        }
    }
}

fn connection(spec: &KafkaQueue, context: &Context) -> Result<ClientConfig, Problem> {
    let mut config = ClientConfig::new();
    let protocol = match (&spec.sasl, &spec.tls) {
        (None, None) => "plaintext",
        (None, Some(_)) => "ssl",
        (Some(_), None) => "sasl_plaintext",
        (Some(_), Some(_)) => "sasl_ssl",
    };
    config
        .set("security.protocol", protocol)
        .set("client.id", "gaardrail")
        .set("allow.auto.create.topics", "false")
        .set("enable.metrics.push", "false")
        .set("socket.keepalive.enable", "true")
        .set("socket.nagle.disable", "true")
        // librdkafka's own return to the listed brokers never backs off, and can end with no broker
        // at all. A client that gets no answer is replaced instead.
        .set("metadata.recovery.strategy", "none")
        .set("reconnect.backoff.max.ms", "2000");

    let secrets = &context.secrets;
    if let Some(tls) = &spec.tls {
        if tls.server_name.is_some() && !tls.insecure_skip_verify {
            return Err(invalid(
                "tls.serverName cannot be used: each broker is verified by the name that it advertises. \
                 Remove it, and put those names in the brokers' certificates",
            ));
        }
        let files =
            [("ssl.ca.pem", &tls.ca_from), ("ssl.certificate.pem", &tls.cert_from), ("ssl.key.pem", &tls.key_from)];
        for (key, reference) in files {
            if let Some(pem) = secrets.optional(reference.as_ref())? {
                config.set(key, pem.trim_start_matches('\u{feff}'));
            }
        }
        if tls.insecure_skip_verify {
            config.set("enable.ssl.certificate.verification", "false");
            config.set("ssl.endpoint.identification.algorithm", "none");
        }
    }
    if let Some(sasl) = &spec.sasl {
        let mechanism = match sasl.mechanism {
            SaslMechanism::Plain => "PLAIN",
            SaslMechanism::ScramSha256 => "SCRAM-SHA-256",
            SaslMechanism::ScramSha512 => "SCRAM-SHA-512",
        };
        config
            .set("sasl.mechanism", mechanism)
            .set("sasl.username", secrets.username(sasl.login())?.unwrap_or_default())
            .set("sasl.password", secrets.optional(sasl.password_from.as_ref())?.unwrap_or_default());
    }
    Ok(config)
}

/// Names are checked later, by the address that they resolve to.
fn check_broker(broker: &str) -> Result<(), Problem> {
    if let Ok(literal) = broker.parse::<SocketAddr>() {
        return address::permit(broker, &[literal]);
    }
    let is_name = |host: &str| !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    match broker.rsplit_once(':') {
        Some((host, port)) if is_name(host) && port.parse::<u16>().is_ok() => Ok(()),
        _ => Err(invalid("brokers: write each as its own item, as host:port with no scheme or credentials")),
    }
}

/// The broker counts a session from the last heartbeat, which may be one interval old.
fn claim_term(config: &ClientConfig) -> Result<Duration, Problem> {
    let millis = |key| config.get(key).and_then(|value| value.trim().parse().ok()).map(Duration::from_millis);
    match (millis("session.timeout.ms"), millis("heartbeat.interval.ms")) {
        (Some(session), Some(heartbeat)) if session >= 2 * heartbeat && session >= Duration::from_secs(1) => {
            Ok(session.saturating_sub(heartbeat).mul_f64(0.9))
        }
        _ => Err(invalid("properties: session.timeout.ms must be at least 1000, and twice heartbeat.interval.ms")),
    }
}

/// Why librdkafka would not make a client. The error's own text may hold the value of a Secret.
pub fn refused(error: &KafkaError) -> Problem {
    match error {
        KafkaError::ClientConfig(_, why, key, _) if KAFKA_PROPERTIES.contains(&key.as_str()) => {
            invalid(format!("properties: {why}"))
        }
        KafkaError::ClientCreation(why) if why.contains("ssl.") || why.contains("key") => Problem::new(
            "TlsInvalid",
            format!("a certificate or key of queue.kafka.tls is not valid PEM, or they do not match: {why}"),
        ),
        KafkaError::ClientCreation(why) => Problem::new("ClientFailed", format!("cannot make a Kafka client: {why}")),
        _ => Problem::new("SecretInvalid", "a setting or Secret of queue.kafka holds a NUL character, or is not valid"),
    }
}

fn invalid(what: impl AsRef<str>) -> Problem {
    Problem::stalled("InvalidSpec", format!("queue.kafka.{}", what.as_ref()))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn settings(fields: &Value) -> Result<Settings, Problem> {
        let mut spec = json!({"brokers": ["kafka:9092"], "topic": "orders"});
        json_patch::merge(&mut spec, fields);
        Settings::new(&serde_json::from_value(spec).unwrap(), &Context::default())
    }

    #[test]
    fn what_cannot_work_is_refused_by_name() {
        for (fields, named) in [
            (json!({"brokers": ["a:1,b:2"]}), "brokers"),
            (json!({"brokers": ["SSL://a:1"]}), "brokers"),
            (json!({"tls": {"serverName": "kafka"}}), "serverName"),
            (json!({"properties": {"plugin.library.paths": "x"}}), "plugin.library.paths"),
            (json!({"properties": {"fetch.min.bytes": "many"}}), "fetch.min.bytes"),
            (json!({"properties": {"heartbeat.interval.ms": "9000"}}), "heartbeat.interval.ms"),
        ] {
            let problem = settings(&fields).err().unwrap();
            assert!(problem.stalled && problem.message.contains(named), "{problem:?}");
        }
    }

    #[test]
    fn a_link_local_broker_is_refused() {
        for broker in ["169.254.0.1:9092", "[fe80::1]:9092"] {
            assert_eq!(check_broker(broker).unwrap_err().reason, "AddressRefused");
        }
        assert!(check_broker("[::1]:9092").is_ok());
    }

    #[test]
    fn a_claim_ends_before_the_session_can() {
        assert!(settings(&json!({})).unwrap().claim_term < Duration::from_millis(9500));
    }
}
