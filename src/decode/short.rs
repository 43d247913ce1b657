//! Comparing keys and labels, which are too short to be worth a call of `memcmp`.

#[inline(always)]
pub fn is_same(a: &[u8], b: &[u8]) -> bool {
    fn same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.first_chunk::<N>() == b.first_chunk::<N>() && a.last_chunk::<N>() == b.last_chunk::<N>()
    }
    a.len() == b.len()
        && match a.len() {
            8..=16 => same_ends::<8>(a, b),
            4..8 => same_ends::<4>(a, b),
            17..=32 => same_ends::<16>(a, b),
            0..4 => a.iter().eq(b),
            _ => a == b,
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_one_byte_tells_two_apart() {
        for length in 0..40 {
            let bytes = vec![b'a'; length];
            assert!(is_same(&bytes, &bytes.clone()));
            assert!(!is_same(&bytes, &vec![b'a'; length + 1]));
            for place in 0..length {
                let mut other = bytes.clone();
                other[place] = b'b';
                assert!(!is_same(&bytes, &other), "{place} of {length}");
            }
        }
    }
}
