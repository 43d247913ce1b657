//! All use of rdkafka. Apart from the demo's playground, nothing here commits, creates a topic or joins a team's group.

mod connection;
mod coordinators;
mod ffi;
mod groups;
mod inspector;
mod membership;
mod oauth;
mod playground;
mod reader;

pub use connection::Connection;
pub use ffi::TopicDescription;
pub use groups::Groups;
pub use inspector::{BrokerSettings, Inspector};
pub use membership::{Assignment, Membership};
pub use playground::{Playground, Subscriber};
use rdkafka::error::RDKafkaErrorCode;
pub use reader::{Ended, Pace, Reader};

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    code: RDKafkaErrorCode,
    message: String,
}

impl Error {
    fn new(code: impl Into<RDKafkaErrorCode>, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into() }
    }

    pub fn is_unknown_topic(&self) -> bool {
        matches!(self.code, RDKafkaErrorCode::UnknownTopicOrPartition | RDKafkaErrorCode::UnknownTopic)
    }

    pub fn is_denied(&self) -> bool {
        use RDKafkaErrorCode::{ClusterAuthorizationFailed, GroupAuthorizationFailed, TopicAuthorizationFailed};
        matches!(self.code, TopicAuthorizationFailed | GroupAuthorizationFailed | ClusterAuthorizationFailed)
    }

    /// The broker that was asked does not hold the group, or no longer does.
    fn is_elsewhere(&self) -> bool {
        matches!(self.code, RDKafkaErrorCode::NotCoordinator | RDKafkaErrorCode::CoordinatorNotAvailable)
    }

    /// The broker that was asked did not answer.
    fn is_silence(&self) -> bool {
        matches!(self.code, RDKafkaErrorCode::OperationTimedOut | RDKafkaErrorCode::BrokerTransportFailure)
    }

    /// The offset asked for is no longer, or not yet, in the log.
    pub fn is_out_of_range(&self) -> bool {
        matches!(self.code, RDKafkaErrorCode::AutoOffsetReset | RDKafkaErrorCode::OffsetOutOfRange)
    }
}

impl From<rdkafka::error::KafkaError> for Error {
    fn from(error: rdkafka::error::KafkaError) -> Self {
        Self::new(error.rdkafka_error_code().unwrap_or(RDKafkaErrorCode::Fail), error.to_string())
    }
}

pub type Result<T> = std::result::Result<T, Error>;
