//! The parts of librdkafka that rdkafka does not wrap, or wraps unsafely for this purpose. The only unsafe code.
//!
//! Every pointer into an event or message is read while its [`Owned`] is alive, and only copies leave this module.

#![allow(unsafe_code)]

mod admin;
mod fetch;

use std::ffi::{CStr, CString, c_char, c_int};
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::slice;
use std::time::Duration;

use rdkafka::ClientContext;
use rdkafka::bindings::rd_kafka_resp_err_t as Code;
use rdkafka::bindings::*;
use rdkafka::consumer::Consumer;

pub use self::admin::{Admin, AnyGroup, ClusterDescription, GroupAt, Position, TopicDescription};
pub use self::fetch::{Fetched, Fetcher};
use super::connection::Client;
use super::{Error, Result};

const OK: Code = Code::RD_KAFKA_RESP_ERR_NO_ERROR;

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

fn check(code: Code) -> Result<()> {
    if code == OK { Ok(()) } else { Err(Error::new(code, unsafe { text(rd_kafka_err2str(code)) })) }
}

fn millis(duration: Duration) -> c_int {
    duration.as_millis().try_into().unwrap_or(c_int::MAX)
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
