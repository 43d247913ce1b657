//! Admin requests, many in flight at once.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::ptr;
use std::time::Duration;

use rdkafka::bindings::rd_kafka_admin_op_t as Op;
use rdkafka::bindings::*;
use rdkafka::consumer::Consumer;
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::{Offset, TopicPartitionList};

use super::{Code, OK, Owned, c_string, check, items, millis, text};
use crate::kafka::connection::Client;
use crate::kafka::{Error, Result};

/// Requests sent before waiting for an answer.
const IN_FLIGHT: usize = 256;

/// For the getters that return an array and write its length.
unsafe fn array<'a, S, T>(get: unsafe extern "C" fn(*const S, *mut usize) -> *mut T, from: *const S) -> &'a [T] {
    let mut count = 0;
    unsafe { items(get(from, &mut count), count) }
}

unsafe fn partitions<'a>(list: *const rd_kafka_topic_partition_list_t) -> &'a [rd_kafka_topic_partition_t] {
    unsafe { list.as_ref().map_or(&[], |list| items(list.elems, list.cnt as usize)) }
}

unsafe fn check_error(error: *const rd_kafka_error_t) -> Result<()> {
    match (!error.is_null()).then(|| unsafe { rd_kafka_error_code(error) }) {
        None | Some(OK) => Ok(()),
        Some(code) => Err(Error::new(code, unsafe { text(rd_kafka_error_string(error)) })),
    }
}

pub struct ClusterDescription {
    pub id: Option<String>,
    /// With Describe on the cluster, brokers list every group.
    pub may_describe: bool,
    pub broker: Option<i32>,
}

#[derive(Clone, Debug)]
pub struct TopicDescription {
    pub id: String,
    pub partitions: i32,
    pub has_leaders: bool,
    /// Missing when the broker does not say.
    pub may_read: Option<bool>,
}

pub struct GroupListing {
    pub name: String,
    pub is_empty: bool,
}

/// A group as the oldest of the listing calls gives it.
pub struct AnyGroup {
    pub is_classic: bool,
    /// The broker that listed it.
    pub coordinator: i32,
}

/// A group, and the broker to ask about it.
pub struct GroupAt<'a> {
    pub name: &'a str,
    pub broker: i32,
}

impl GroupAt<'_> {
    /// Directs a request to the broker, and returns the name to put in it.
    unsafe fn address(&self, options: *mut rd_kafka_AdminOptions_t) -> Result<CString> {
        let mut problem = [0; 256];
        check(unsafe { rd_kafka_AdminOptions_set_broker(options, self.broker, problem.as_mut_ptr(), problem.len()) })?;
        Ok(c_string(self.name))
    }
}

pub struct Position {
    pub topic: String,
    pub partition: i32,
    pub offset: Result<i64>,
}

impl Position {
    unsafe fn of(entry: &rd_kafka_topic_partition_t) -> Self {
        Self {
            topic: unsafe { text(entry.topic) },
            partition: entry.partition,
            offset: check(entry.err).map(|()| entry.offset),
        }
    }
}

pub type Config = BTreeMap<String, String>;

pub struct Admin<'a> {
    pub client: &'a Client,
    pub timeout: Duration,
}

impl Admin<'_> {
    fn handle(&self) -> *mut rd_kafka_t {
        self.client.client().native_ptr()
    }

    /// Makes `count` requests with `send`, several at a time, and gives each answer to `read`. Results keep their order.
    fn requests<T>(
        &self,
        op: Op,
        count: usize,
        send: impl Fn(usize, *mut rd_kafka_AdminOptions_t, *mut rd_kafka_queue_t) -> Result<()>,
        read: impl Fn(*mut rd_kafka_event_t) -> Result<T>,
    ) -> Vec<Result<T>> {
        let timed_out = || Err(Error::new(Code::RD_KAFKA_RESP_ERR__TIMED_OUT, "the brokers did not answer in time"));
        let mut results: Vec<Result<T>> = (0..count).map(|_| timed_out()).collect();
        let Ok(queue) = Owned::new(unsafe { rd_kafka_queue_new(self.handle()) }, rd_kafka_queue_destroy) else {
            return results;
        };
        let start = |index: usize| unsafe {
            let options = Owned::new(rd_kafka_AdminOptions_new(self.handle(), op), rd_kafka_AdminOptions_destroy)?;
            let mut problem = [0; 256];
            check(rd_kafka_AdminOptions_set_request_timeout(
                options.ptr(),
                millis(self.timeout),
                problem.as_mut_ptr(),
                problem.len(),
            ))?;
            rd_kafka_AdminOptions_set_opaque(options.ptr(), ptr::without_provenance_mut(index));
            send(index, options.ptr(), queue.ptr())
        };
        let (mut sent, mut waiting) = (0, 0);
        loop {
            while sent < count && waiting < IN_FLIGHT {
                match start(sent) {
                    Ok(()) => waiting += 1,
                    Err(error) => results[sent] = Err(error),
                }
                sent += 1;
            }
            let event = (waiting > 0).then(|| unsafe { rd_kafka_queue_poll(queue.ptr(), millis(self.timeout * 2)) });
            let Some(Ok(event)) = event.map(|event| Owned::new(event, rd_kafka_event_destroy)) else { return results };
            waiting -= 1;
            let result = match unsafe { rd_kafka_event_error(event.ptr()) } {
                OK => read(event.ptr()),
                code => Err(Error::new(code, unsafe { text(rd_kafka_event_error_string(event.ptr())) })),
            };
            // A broker that has stopped answering would cost a time-out for each batch that is left.
            if result.as_ref().is_err_and(|error| error.code == RDKafkaErrorCode::OperationTimedOut) {
                sent = count;
            }
            results[unsafe { rd_kafka_event_opaque(event.ptr()) }.addr()] = result;
        }
    }

    fn request<T>(
        &self,
        op: Op,
        send: impl Fn(*mut rd_kafka_AdminOptions_t, *mut rd_kafka_queue_t) -> Result<()>,
        read: impl Fn(*mut rd_kafka_event_t) -> Result<T>,
    ) -> Result<T> {
        self.requests(op, 1, |_, options, queue| send(options, queue), read).swap_remove(0)
    }

    pub fn describe_cluster(&self) -> Result<ClusterDescription> {
        let send = |options, queue| unsafe {
            check_error(rd_kafka_AdminOptions_set_include_authorized_operations(options, 1))?;
            rd_kafka_DescribeCluster(self.handle(), options, queue);
            Ok(())
        };
        self.request(Op::RD_KAFKA_ADMIN_OP_DESCRIBECLUSTER, send, |event| unsafe {
            let result = rd_kafka_event_DescribeCluster_result(event);
            let mut count = 0;
            let allowed = items(rd_kafka_DescribeCluster_result_authorized_operations(result, &mut count), count);
            Ok(ClusterDescription {
                id: Some(text(rd_kafka_DescribeCluster_result_cluster_id(result))).filter(|id| !id.is_empty()),
                may_describe: allowed.contains(&rd_kafka_AclOperation_t::RD_KAFKA_ACL_OPERATION_DESCRIBE),
                broker: array(rd_kafka_DescribeCluster_result_nodes, result)
                    .first()
                    .map(|node| rd_kafka_Node_id(*node)),
            })
        })
    }

    pub fn describe_topics(
        &self,
        names: &[&str],
        with_rights: bool,
    ) -> Result<BTreeMap<String, Result<TopicDescription>>> {
        if names.is_empty() {
            return Ok(BTreeMap::new());
        }
        let names: Vec<_> = names.iter().map(|name| c_string(name)).collect();
        let send = |options, queue| unsafe {
            let mut pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
            let topics = Owned::new(
                rd_kafka_TopicCollection_of_topic_names(pointers.as_mut_ptr(), pointers.len()),
                rd_kafka_TopicCollection_destroy,
            )?;
            check_error(rd_kafka_AdminOptions_set_include_authorized_operations(options, with_rights.into()))?;
            rd_kafka_DescribeTopics(self.handle(), topics.ptr(), options, queue);
            Ok(())
        };
        let describe = |topic: *const rd_kafka_TopicDescription_t| unsafe {
            check_error(rd_kafka_TopicDescription_error(topic))?;
            let id = rd_kafka_TopicDescription_topic_id(topic);
            let partitions = array(rd_kafka_TopicDescription_partitions, topic);
            let mut count = 0;
            let allowed = rd_kafka_TopicDescription_authorized_operations(topic, &mut count);
            Ok(TopicDescription {
                id: format!(
                    "{:016x}{:016x}",
                    rd_kafka_Uuid_most_significant_bits(id),
                    rd_kafka_Uuid_least_significant_bits(id)
                ),
                partitions: partitions.len() as i32,
                has_leaders: partitions
                    .iter()
                    .all(|partition| !rd_kafka_TopicPartitionInfo_leader(*partition).is_null()),
                may_read: (!allowed.is_null())
                    .then(|| items(allowed, count).contains(&rd_kafka_AclOperation_t::RD_KAFKA_ACL_OPERATION_READ)),
            })
        };
        self.request(Op::RD_KAFKA_ADMIN_OP_DESCRIBETOPICS, send, |event| unsafe {
            let topics = array(rd_kafka_DescribeTopics_result_topics, rd_kafka_event_DescribeTopics_result(event));
            Ok(topics.iter().map(|topic| (text(rd_kafka_TopicDescription_name(*topic)), describe(*topic))).collect())
        })
    }

    /// rdkafka's own call drops each resource's error, so a denied topic would look like one with no settings.
    pub fn describe_configs(
        &self,
        kind: rd_kafka_ResourceType_t,
        names: &[&str],
    ) -> Result<BTreeMap<String, Result<Config>>> {
        let send = |options: *mut rd_kafka_AdminOptions_t, queue| unsafe {
            let resource = |name: &&str| {
                Owned::new(rd_kafka_ConfigResource_new(kind, c_string(name).as_ptr()), rd_kafka_ConfigResource_destroy)
            };
            let resources = names.iter().map(resource).collect::<Result<Vec<_>>>()?;
            let mut pointers: Vec<_> = resources.iter().map(Owned::ptr).collect();
            rd_kafka_DescribeConfigs(self.handle(), pointers.as_mut_ptr(), pointers.len(), options, queue);
            Ok(())
        };
        let config = |resource| unsafe {
            check(rd_kafka_ConfigResource_error(resource))?;
            let entries = array(rd_kafka_ConfigResource_configs, resource).iter();
            Ok(entries
                .map(|entry| (text(rd_kafka_ConfigEntry_name(*entry)), text(rd_kafka_ConfigEntry_value(*entry))))
                .collect())
        };
        self.request(Op::RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS, send, |event| unsafe {
            let resources =
                array(rd_kafka_DescribeConfigs_result_resources, rd_kafka_event_DescribeConfigs_result(event));
            Ok(resources
                .iter()
                .map(|resource| (text(rd_kafka_ConfigResource_name(*resource)), config(*resource)))
                .collect())
        })
    }

    /// Consumer groups, and an error for each broker that did not list its own.
    pub fn list_groups(&self) -> Result<(Vec<GroupListing>, Vec<Error>)> {
        let send = |options: *mut rd_kafka_AdminOptions_t, queue| unsafe {
            rd_kafka_ListConsumerGroups(self.handle(), options, queue);
            Ok(())
        };
        self.request(Op::RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPS, send, |event| unsafe {
            let result = rd_kafka_event_ListConsumerGroups_result(event);
            let groups = array(rd_kafka_ListConsumerGroups_result_valid, result).iter().map(|group| GroupListing {
                name: text(rd_kafka_ConsumerGroupListing_group_id(*group)),
                is_empty: rd_kafka_ConsumerGroupListing_state(*group)
                    == rd_kafka_consumer_group_state_t::RD_KAFKA_CONSUMER_GROUP_STATE_EMPTY,
            });
            let errors = array(rd_kafka_ListConsumerGroups_result_errors, result).iter();
            Ok((groups.collect(), errors.filter_map(|error| check_error(*error).err()).collect()))
        })
    }

    /// Groups of every protocol, and whether every broker answered. Only this call shows share groups.
    pub fn list_groups_of_any_protocol(&self) -> (BTreeMap<String, AnyGroup>, Result<()>) {
        let mut list = ptr::null();
        let code = unsafe { rd_kafka_list_groups(self.handle(), ptr::null(), &mut list, millis(self.timeout)) };
        let Some(groups) = (unsafe { list.as_ref() }) else { return (BTreeMap::new(), check(code)) };
        let describe = |group: &rd_kafka_group_info| AnyGroup {
            is_classic: group.err == OK && unsafe { text(group.state) } != "Dead",
            coordinator: group.broker.id,
        };
        let groups = unsafe { items(groups.groups, groups.group_cnt as usize) };
        let groups = groups.iter().map(|group| (unsafe { text(group.group) }, describe(group))).collect();
        unsafe { rd_kafka_group_list_destroy(list) };
        (groups, check(code))
    }

    /// For each group, the topics assigned to each of its members.
    pub fn assignments(&self, groups: &[GroupAt]) -> Vec<Result<Vec<Vec<String>>>> {
        let send = |index: usize, options: *mut rd_kafka_AdminOptions_t, queue| unsafe {
            let name = groups[index].address(options)?;
            rd_kafka_DescribeConsumerGroups(self.handle(), &mut name.as_ptr(), 1, options, queue);
            Ok(())
        };
        self.requests(Op::RD_KAFKA_ADMIN_OP_DESCRIBECONSUMERGROUPS, groups.len(), send, |event| unsafe {
            let mut members = Vec::new();
            for group in array(
                rd_kafka_DescribeConsumerGroups_result_groups,
                rd_kafka_event_DescribeConsumerGroups_result(event),
            ) {
                check_error(rd_kafka_ConsumerGroupDescription_error(*group))?;
                for index in 0..rd_kafka_ConsumerGroupDescription_member_count(*group) {
                    let assignment =
                        rd_kafka_MemberDescription_assignment(rd_kafka_ConsumerGroupDescription_member(*group, index));
                    members.push(
                        partitions(rd_kafka_MemberAssignment_partitions(assignment))
                            .iter()
                            .map(|entry| text(entry.topic))
                            .collect(),
                    );
                }
            }
            Ok(members)
        })
    }

    /// Each group's committed offsets: on `only` these partitions, or on all. The client must have a `group.id`.
    pub fn committed(&self, groups: &[GroupAt], only: Option<&TopicPartitionList>) -> Vec<Result<Vec<Position>>> {
        let send = |index: usize, options: *mut rd_kafka_AdminOptions_t, queue| unsafe {
            let name = groups[index].address(options)?;
            let request =
                rd_kafka_ListConsumerGroupOffsets_new(name.as_ptr(), only.map_or(ptr::null(), |list| list.ptr()));
            let request = Owned::new(request, rd_kafka_ListConsumerGroupOffsets_destroy)?;
            rd_kafka_ListConsumerGroupOffsets(self.handle(), &mut request.ptr(), 1, options, queue);
            Ok(())
        };
        self.requests(Op::RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPOFFSETS, groups.len(), send, |event| unsafe {
            let mut positions = Vec::new();
            for group in array(
                rd_kafka_ListConsumerGroupOffsets_result_groups,
                rd_kafka_event_ListConsumerGroupOffsets_result(event),
            ) {
                check_error(rd_kafka_group_result_error(*group))?;
                positions.extend(
                    partitions(rd_kafka_group_result_partitions(*group)).iter().map(|entry| Position::of(entry)),
                );
            }
            Ok(positions)
        })
    }

    /// The log starts or ends of each batch of partitions, read uncommitted.
    pub fn list_offsets(&self, batches: &[&[(&str, i32)]], which: Offset) -> Vec<Result<Vec<Position>>> {
        let send = |index: usize, options: *mut rd_kafka_AdminOptions_t, queue| {
            let mut list = TopicPartitionList::with_capacity(batches[index].len());
            for (topic, partition) in batches[index] {
                list.add_partition(topic, *partition).set_offset(which)?;
            }
            unsafe {
                check_error(rd_kafka_AdminOptions_set_isolation_level(
                    options,
                    rd_kafka_IsolationLevel_t::RD_KAFKA_ISOLATION_LEVEL_READ_UNCOMMITTED,
                ))?;
                rd_kafka_ListOffsets(self.handle(), list.ptr(), options, queue);
            }
            Ok(())
        };
        self.requests(Op::RD_KAFKA_ADMIN_OP_LISTOFFSETS, batches.len(), send, |event| unsafe {
            let infos = array(rd_kafka_ListOffsets_result_infos, rd_kafka_event_ListOffsets_result(event)).iter();
            Ok(infos.map(|info| Position::of(&*rd_kafka_ListOffsetsResultInfo_topic_partition(*info))).collect())
        })
    }
}
