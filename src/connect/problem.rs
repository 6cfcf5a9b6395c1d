/// The most of a cause that a condition, an Event or a log line carries.
const MAX_MESSAGE_CHARS: usize = 900;

/// Something that a user should know of, in the shape of a condition.
///
/// It ends up in the status, so it never holds a credential or a reply's body.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    /// One CamelCase word, such as `SecretMissing`.
    pub reason: &'static str,
    /// The cause, and what to do about it.
    pub message: String,
    /// Only a change of the spec can help.
    pub stalled: bool,
}

impl Problem {
    /// A problem that may pass, or be mended outside the spec.
    pub fn new(reason: &'static str, message: impl AsRef<str>) -> Self {
        let message = message.as_ref().chars().take(MAX_MESSAGE_CHARS).collect();
        Self { reason, message, stalled: false }
    }

    /// A problem that only a change of the spec can mend.
    pub fn stalled(reason: &'static str, message: impl AsRef<str>) -> Self {
        Self { stalled: true, ..Self::new(reason, message) }
    }

    /// The same problem, with a word on where it was met.
    #[must_use]
    pub fn during(self, act: &str) -> Self {
        Self { stalled: self.stalled, ..Self::new(self.reason, format!("{act}: {self}")) }
    }
}
