//! What pages and the API show. Views read stored evidence and never wait on Kafka.

mod deprecation;
mod group;
mod kept;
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
pub(super) use kept::{KeptOverview, OverviewPass};
pub use matrix::{Cell, Use};
pub use outline::{Burden, Outline, Outlook};
pub use overview::{GroupRow, Overview};
pub use release::{Instance, Release};
pub use team::TeamTotals;
pub use topic::{ClusterView, FieldView, TopicList, TopicSummary, TopicView, VariantView};
pub use vitals::{Progress, ReaderState, Reading, Vitals};

/// Changes shown on one page.
const HISTORY_LENGTH: i64 = 100;
