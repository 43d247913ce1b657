//! The parts of librdkafka that rdkafka does not wrap, or wraps unsafely for this purpose. The only unsafe code.
//!
//! Every pointer into an event or message is read while its [`Owned`] is alive, and only copies leave this file.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::slice;
use std::time::Duration;

use rdkafka::bindings::rd_kafka_admin_op_t as Op;
use rdkafka::bindings::rd_kafka_resp_err_t as Code;
use rdkafka::bindings::*;
use rdkafka::consumer::Consumer;
use rdkafka::{ClientContext, Offset, TopicPartitionList};

use super::connection::Client;
use super::{Error, Result};
use crate::domain::record::{Header, Record};

const OK: Code = Code::RD_KAFKA_RESP_ERR_NO_ERROR;
/// Requests sent before waiting for an answer.
const IN_FLIGHT: usize = 256;

struct Owned<T>(NonNull<T>, unsafe extern "C" fn(*mut T));

impl<T> Owned<T> {
    fn new(pointer: *mut T, destroy: unsafe extern "C" fn(*mut T)) -> Result<Self> {
        let failed = || Error::new(Code::RD_KAFKA_RESP_ERR__FAIL, "librdkafka refused the request");
        NonNull::new(pointer).map(|pointer| Self(pointer, destroy)).ok_or_else(failed)
    }

    fn ptr(&self) -> *mut T {
        self.0.as_ptr()
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        unsafe { (self.1)(self.ptr()) }
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}

unsafe fn text(pointer: *const c_char) -> String {
    if pointer.is_null() { String::new() } else { unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned() }
}

unsafe fn items<'a, T>(first: *const T, count: usize) -> &'a [T] {
    if first.is_null() { &[] } else { unsafe { slice::from_raw_parts(first, count) } }
}

/// For the getters that return an array and write its length.
unsafe fn array<'a, S, T>(get: unsafe extern "C" fn(*const S, *mut usize) -> *mut T, from: *const S) -> &'a [T] {
    let mut count = 0;
    unsafe { items(get(from, &mut count), count) }
}

unsafe fn partitions<'a>(list: *const rd_kafka_topic_partition_list_t) -> &'a [rd_kafka_topic_partition_t] {
    unsafe { list.as_ref().map_or(&[], |list| items(list.elems, list.cnt as usize)) }
}

fn check(code: Code) -> Result<()> {
    if code == OK { Ok(()) } else { Err(Error::new(code, unsafe { text(rd_kafka_err2str(code)) })) }
}

unsafe fn check_error(error: *const rd_kafka_error_t) -> Result<()> {
    match (!error.is_null()).then(|| unsafe { rd_kafka_error_code(error) }) {
        None | Some(OK) => Ok(()),
        Some(code) => Err(Error::new(code, unsafe { text(rd_kafka_error_string(error)) })),
    }
}

fn millis(duration: Duration) -> c_int {
    duration.as_millis().try_into().unwrap_or(c_int::MAX)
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
            results[unsafe { rd_kafka_event_opaque(event.ptr()) }.addr()] =
                match unsafe { rd_kafka_event_error(event.ptr()) } {
                    OK => read(event.ptr()),
                    code => {
                        // A broker that has stopped answering would cost a time-out for each batch that is left.
                        if code == Code::RD_KAFKA_RESP_ERR__TIMED_OUT {
                            sent = count;
                        }
                        Err(Error::new(code, unsafe { text(rd_kafka_event_error_string(event.ptr())) }))
                    }
                };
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

    /// Groups of every protocol, each with whether the classic protocol knows it. Only this call shows share groups.
    pub fn list_groups_of_any_protocol(&self) -> Result<BTreeMap<String, bool>> {
        let mut list = ptr::null();
        let code = unsafe { rd_kafka_list_groups(self.handle(), ptr::null(), &mut list, millis(self.timeout)) };
        let Some(groups) = (unsafe { list.as_ref() }) else { return check(code).map(|()| BTreeMap::new()) };
        let is_classic = |group: &rd_kafka_group_info| group.err == OK && unsafe { text(group.state) } != "Dead";
        let groups = unsafe { items(groups.groups, groups.group_cnt as usize) };
        let groups = groups.iter().map(|group| (unsafe { text(group.group) }, is_classic(group))).collect();
        unsafe { rd_kafka_group_list_destroy(list) };
        check(code).map(|()| groups)
    }

    /// For each group, the topics assigned to each of its members.
    pub fn assignments(&self, groups: &[&str]) -> Vec<Result<Vec<Vec<String>>>> {
        let send = |index: usize, options: *mut rd_kafka_AdminOptions_t, queue| unsafe {
            let name = c_string(groups[index]);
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

    /// Each group's committed offsets: on `only` these partitions, or on all.
    pub fn committed(&self, groups: &[&str], only: Option<&TopicPartitionList>) -> Vec<Result<Vec<Position>>> {
        let send = |index: usize, options: *mut rd_kafka_AdminOptions_t, queue| unsafe {
            let request = rd_kafka_ListConsumerGroupOffsets_new(
                c_string(groups[index]).as_ptr(),
                only.map_or(ptr::null(), |list| list.ptr()),
            );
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

pub enum Fetched<'a> {
    Message(Record<'a>),
    /// The partition has nothing from this offset on.
    End(i64),
    Failed(Error),
}

/// Fetches partitions of one topic in batches. This is librdkafka's simple consumer, which needs no group.
pub struct Fetcher<'a> {
    queue: Owned<rd_kafka_queue_t>,
    topic: Owned<rd_kafka_topic_t>,
    started: Vec<i32>,
    batch: Vec<*mut rd_kafka_message_t>,
    client: PhantomData<&'a Client>,
}

impl<'a> Fetcher<'a> {
    pub fn new(client: &'a Client, topic: &str) -> Result<Self> {
        let handle = client.client().native_ptr();
        let topic = Owned::new(
            unsafe { rd_kafka_topic_new(handle, c_string(topic).as_ptr(), ptr::null_mut()) },
            rd_kafka_topic_destroy,
        )?;
        let queue = Owned::new(unsafe { rd_kafka_queue_new(handle) }, rd_kafka_queue_destroy)?;
        Ok(Self { queue, topic, started: Vec::new(), batch: vec![ptr::null_mut(); 1024], client: PhantomData })
    }

    pub fn start(&mut self, partition: i32, offset: i64) -> Result<()> {
        if unsafe { rd_kafka_consume_start_queue(self.topic.ptr(), partition, offset, self.queue.ptr()) } != 0 {
            return check(unsafe { rd_kafka_last_error() });
        }
        self.started.push(partition);
        Ok(())
    }

    /// What was fetched ahead for the partition is dropped, and never comes out of a later poll.
    pub fn stop(&mut self, partition: i32) {
        self.started.retain(|started| *started != partition);
        unsafe { rd_kafka_consume_stop(self.topic.ptr(), partition) };
    }

    /// Gives `each` what has arrived, with its partition. `now` stands in for a missing timestamp.
    pub fn poll(&mut self, wait: Duration, now: i64, mut each: impl FnMut(i32, Fetched)) {
        let (queue, batch) = (self.queue.ptr(), self.batch.as_mut_ptr());
        // Waiting for a whole batch would hold back the last few messages.
        let count = match unsafe { rd_kafka_consume_batch_queue(queue, 0, batch, self.batch.len()) } {
            ..=0 => unsafe { rd_kafka_consume_batch_queue(queue, millis(wait), batch, 1) },
            count => count,
        };
        for pointer in &self.batch[..count.max(0) as usize] {
            let Ok(owned) = Owned::new(*pointer, rd_kafka_message_destroy) else { continue };
            let message = unsafe { owned.0.as_ref() };
            match message.err {
                OK => unsafe {
                    let timestamp = rd_kafka_message_timestamp(message, ptr::null_mut());
                    let record = Record {
                        offset: message.offset,
                        timestamp: if timestamp < 0 { now } else { timestamp },
                        leader_epoch: Some(rd_kafka_message_leader_epoch(message)).filter(|epoch| *epoch >= 0),
                        value: (!message.payload.is_null()).then(|| items(message.payload.cast(), message.len)),
                        headers: &headers(message),
                    };
                    each(message.partition, Fetched::Message(record));
                },
                Code::RD_KAFKA_RESP_ERR__PARTITION_EOF => each(message.partition, Fetched::End(message.offset)),
                code => each(
                    message.partition,
                    Fetched::Failed(Error::new(code, unsafe { text(rd_kafka_message_errstr(message)) })),
                ),
            }
        }
    }
}

impl Drop for Fetcher<'_> {
    fn drop(&mut self) {
        std::mem::take(&mut self.started).into_iter().for_each(|partition| self.stop(partition));
    }
}

/// rdkafka panics on a header name that is not UTF-8.
unsafe fn headers(message: &rd_kafka_message_t) -> Vec<Header<'_>> {
    let mut all = ptr::null_mut();
    if unsafe { rd_kafka_message_headers(message, &mut all) } != OK {
        return Vec::new();
    }
    let header = |index| unsafe {
        let (mut name, mut value, mut size) = (ptr::null(), ptr::null::<c_void>(), 0);
        (rd_kafka_header_get_all(all, index, &mut name, &mut value, &mut size) == OK)
            .then(|| (CStr::from_ptr(name).to_bytes(), items(value.cast(), size)))
    };
    (0..).map_while(header).collect()
}

/// The embedded cluster that a client made for itself.
pub struct Embedded<'a>(NonNull<rd_kafka_mock_cluster_t>, PhantomData<&'a ()>);

impl<'a> Embedded<'a> {
    pub fn of<C: ClientContext>(owner: &'a rdkafka::client::Client<C>) -> Option<Self> {
        NonNull::new(unsafe { rd_kafka_handle_mock_cluster(owner.native_ptr()) })
            .map(|cluster| Self(cluster, PhantomData))
    }

    /// It starts with no controller, and admin requests wait for one.
    pub fn elect_controller(&self) {
        unsafe { rd_kafka_mock_set_controller_id(self.0.as_ptr(), 1) }
    }

    pub fn delete_records(&self, topic: &str, partition: i32, before: i64) -> Result<()> {
        check(unsafe {
            rd_kafka_mock_partition_delete_records(self.0.as_ptr(), c_string(topic).as_ptr(), partition, before)
        })
    }
}

/// Gives a client its OAUTHBEARER token. `extensions` holds keys and values in turn.
pub fn set_token(
    client: &Client,
    token: &str,
    expires_at_ms: i64,
    principal: &str,
    extensions: &[String],
) -> std::result::Result<(), String> {
    let extensions: Vec<_> = extensions.iter().map(|text| c_string(text)).collect();
    let mut pointers: Vec<_> = extensions.iter().map(|text| text.as_ptr()).collect();
    let mut problem = [0; 512];
    let code = unsafe {
        rd_kafka_oauthbearer_set_token(
            client.client().native_ptr(),
            c_string(token).as_ptr(),
            expires_at_ms,
            c_string(principal).as_ptr(),
            pointers.as_mut_ptr(),
            pointers.len(),
            problem.as_mut_ptr(),
            problem.len(),
        )
    };
    if code == OK { Ok(()) } else { Err(unsafe { text(problem.as_ptr()) }) }
}
