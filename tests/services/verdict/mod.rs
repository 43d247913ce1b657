//! The verdict under everything that Kafka and people do. Each test ends with the cause gone.

mod acls;
mod apply;
mod brokers;
mod compaction;
mod groups;
mod kinds;
mod limits;
mod logs;
mod outages;
mod people;
mod protocols;
mod sampling;
mod shop;
