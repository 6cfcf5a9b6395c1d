//! What connectors share: messages, problems, resolved Secrets, and clients.

pub mod address;
pub mod aws;
mod claim;
mod context;
pub mod http;
mod lock;
mod message;
mod problem;
pub mod sql;
pub mod tls;

pub use claim::Claim;
pub use context::{Context, ResourceId, Secrets};
pub use lock::Lock;
pub use message::{Assignment, MAX_MESSAGE_BYTES, Message, Origin, waited_since};
pub use problem::Problem;
