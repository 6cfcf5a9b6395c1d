//! Turns librdkafka's errors into causes and remedies.

use std::time::{Duration, Instant};

use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};

use super::{Lock, settings::Settings};
use crate::connect::Problem;

/// librdkafka repeats an unchanged connection error this seldom.
const REPEAT_INTERVAL: Duration = Duration::from_secs(35);

/// Why connections fail. A request that waits for one only ever says that it timed out.
#[derive(Default)]
pub struct Connections(Lock<Option<(Instant, Problem)>>);

impl Connections {
    /// Says whether the error was about a connection.
    pub fn note(&self, code: Code, detail: &str) -> bool {
        let Some(problem) = connection_problem(code, detail) else { return code == Code::AllBrokersDown };
        if is_decisive(&problem) || !self.are_refused() {
            *self.0.lock() = Some((Instant::now(), problem));
        }
        true
    }

    pub fn clear(&self) {
        *self.0.lock() = None;
    }

    /// Whether waiting longer is of no use.
    pub fn are_refused(&self) -> bool {
        self.latest().as_ref().is_some_and(is_decisive)
    }

    fn latest(&self) -> Option<Problem> {
        self.0.lock().clone().filter(|(at, _)| at.elapsed() < REPEAT_INTERVAL).map(|(_, problem)| problem)
    }

    /// Why a request about `topic` failed.
    pub fn explain(&self, code: Code, topic: &str, settings: &Settings) -> Problem {
        let group = &settings.group;
        let (reason, message) = match code {
            Code::UnknownTopic | Code::UnknownTopicOrPartition | Code::UnknownPartition => {
                ("TopicMissing", format!("topic {topic:?} does not exist; create it, or correct its name"))
            }
            Code::TopicAuthorizationFailed => {
                ("PermissionDenied", format!("this Kafka user may not use topic {topic:?}; grant it an ACL"))
            }
            Code::GroupAuthorizationFailed => {
                ("PermissionDenied", format!("this Kafka user may not use group {group:?}; grant it Read there"))
            }
            Code::UnknownMemberId | Code::InconsistentGroupProtocol => {
                ("GroupInUse", format!("other consumers hold group {group:?}; stop them, or choose another group"))
            }
            Code::InvalidSessionTimeout => {
                ("SessionRefused", "the brokers refuse this session.timeout.ms; set it within their limits".to_owned())
            }
            Code::MessageSizeTooLarge => {
                ("MessageTooLarge", format!("the message is too large for topic {topic:?}; raise max.message.bytes"))
            }
            Code::OperationTimedOut
            | Code::TimedOutQueue
            | Code::MessageTimedOut
            | Code::BrokerTransportFailure
            | Code::AllBrokersDown
            | Code::DestroyBroker
            | Code::WaitingForCoordinator => match self.latest() {
                Some(problem) => return problem,
                None => ("Unreachable", format!("Kafka at {} does not answer", settings.spec.brokers.join(", "))),
            },
            _ => ("KafkaError", format!("Kafka failed on topic {topic:?}: {code}")),
        };
        Problem::new(reason, message)
    }
}

pub fn code_of(error: &KafkaError) -> Code {
    error.rdkafka_error_code().unwrap_or(Code::Fail)
}

fn is_decisive(problem: &Problem) -> bool {
    problem.reason != "Unreachable"
}

fn connection_problem(code: Code, detail: &str) -> Option<Problem> {
    // What follows is a timing, which would make each repeat of one failure a new condition.
    let detail = detail.split(" (after ").next().unwrap_or(detail);
    let (reason, advice) = match code {
        Code::Authentication => ("AuthenticationFailed", "Kafka refused the login; check sasl and its Secret"),
        // TLS 1.3 refuses a client's certificate only after the handshake.
        _ if code == Code::SSL || detail.contains("SSL alert") => {
            ("TlsFailed", "TLS with Kafka failed; check tls.caFrom, the client certificate and the port")
        }
        Code::BrokerTransportFailure if detail.contains("Operation not permitted") => {
            ("AddressRefused", "a broker is at a link-local address, which is never dialled, or a firewall forbids it")
        }
        Code::BrokerTransportFailure | Code::Resolve | Code::OperationTimedOut => {
            ("Unreachable", "cannot reach Kafka; check brokers, and whether the port needs tls or sasl")
        }
        _ => return None,
    };
    Some(Problem::new(reason, format!("{advice} ({detail})")))
}
