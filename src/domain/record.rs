//! One message, borrowed from wherever it was read.

/// A header's name and value. Neither need be UTF-8.
pub type Header<'a> = (&'a [u8], &'a [u8]);

#[derive(Clone, Copy, Debug, Default)]
pub struct Record<'a> {
    pub offset: i64,
    /// In milliseconds. A message without one is given the time at which it is read.
    pub timestamp: i64,
    pub leader_epoch: Option<i32>,
    /// Missing for a tombstone.
    pub value: Option<&'a [u8]>,
    pub headers: &'a [Header<'a>],
}
