//! Noticing drift, from bytes through the real decoder to signs and the groups that they hit.
#![cfg(test)]

mod changes;
mod impact;
mod replay;
mod stream;
