//! What pages and the API show. Views read stored evidence and never wait on Kafka.

mod deprecation;
mod group;
pub mod links;
mod matrix;
mod outline;
mod overview;
mod release;
mod team;
mod topic;
mod vitals;

pub use deprecation::{CheckResult, DeprecationView, PartitionView};
pub(super) use group::topics_read_by;
pub use group::{Ahead, GroupStatus, GroupSummary, Migration, Readership};
pub use matrix::{Cell, Use};
pub use outline::{Burden, Outline, Outlook};
pub use overview::Overview;
pub(super) use overview::{KeptOverview, OverviewPass};
pub use release::{Instance, Release};
pub use topic::{ClusterView, FieldView, TopicList, TopicSummary, TopicView, VariantView};
pub use vitals::{Progress, ReaderState, Vitals};

/// Changes shown on one page.
const HISTORY_LENGTH: i64 = 100;
