//! Reading the integers and runs of bytes that Avro and Protobuf share. No length is trusted.

use super::Fault;

#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn varint(&mut self) -> Result<u64, Fault> {
        if let [byte @ ..0x80, rest @ ..] = self.0 {
            self.0 = rest;
            return Ok(u64::from(*byte));
        }
        let mut value = 0;
        for (index, byte) in self.0.iter().take(10).enumerate() {
            value |= u64::from(byte & 0x7f) << (7 * index);
            if *byte < 0x80 {
                self.0 = &self.0[index + 1..];
                return Ok(value);
            }
        }
        Err(Fault::Mismatch)
    }

    #[inline(always)]
    pub fn zigzag(&mut self) -> Result<i64, Fault> {
        self.varint().map(unzigzag)
    }

    /// A zigzag integer that may not be negative.
    #[inline(always)]
    pub fn index(&mut self) -> Result<usize, Fault> {
        usize::try_from(self.zigzag()?).map_err(|_| Fault::Mismatch)
    }

    #[inline(always)]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8], Fault> {
        self.0.split_off(..length).ok_or(Fault::Mismatch)
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        let (taken, rest) = self.0.split_first_chunk().ok_or(Fault::Mismatch)?;
        self.0 = rest;
        Ok(*taken)
    }

    /// Protobuf's run of bytes: an unsigned length, then that many.
    #[inline(always)]
    pub fn delimited(&mut self) -> Result<&'a [u8], Fault> {
        let length = usize::try_from(self.varint()?).map_err(|_| Fault::Mismatch)?;
        self.take(length)
    }

    /// What has been read since the cursor stood at `start`.
    #[inline]
    pub fn since(self, start: &'a [u8]) -> &'a [u8] {
        &start[..start.len() - self.0.len()]
    }
}

#[inline(always)]
pub fn unzigzag(value: u64) -> i64 {
    (value >> 1).cast_signed() ^ -(value & 1).cast_signed()
}

/// Bounds the work that one message can cause, since fields can be visited without reading a byte.
pub struct Effort(usize);

impl Effort {
    pub fn for_bytes(length: usize) -> Self {
        Self(100_000 + 256 * length)
    }

    #[inline(always)]
    pub fn spend(&mut self, fields: usize) -> Result<(), Fault> {
        self.0 = self.0.checked_sub(fields + 1).ok_or(Fault::TooInvolved)?;
        Ok(())
    }
}
