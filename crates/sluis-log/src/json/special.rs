//! Finds the bytes that cannot stand for themselves in a JSON string: `"`, `\` and control characters.
//!
//! Strings in logs are short, so sixteen bytes at a time is the width that pays, and every x86-64 has it.

const WIDTH: usize = 16;

#[inline]
fn is_special(byte: u8) -> bool {
    byte < 0x20 || byte == b'"' || byte == b'\\'
}

/// The index of the first special byte.
#[inline]
pub(super) fn find(bytes: &[u8]) -> Option<usize> {
    let (blocks, tail) = bytes.as_chunks::<WIDTH>();
    for (number, block) in blocks.iter().enumerate() {
        let (special, _) = classify(block);
        if special != 0 {
            return Some(number * WIDTH + special.trailing_zeros() as usize);
        }
    }
    let in_tail = tail.iter().position(|&byte| is_special(byte))?;
    Some(blocks.len() * WIDTH + in_tail)
}

/// Whether all bytes are ASCII and none is special.
#[inline]
pub(super) fn is_plain(bytes: &[u8]) -> bool {
    let plain = |block: &[u8; WIDTH]| classify(block) == (0, 0);
    if let Some(last) = bytes.last_chunk() {
        return plain(last) && bytes.as_chunks().0.iter().all(plain);
    }
    // Two overlapping reads cover any length from one read's width to twice that.
    let mut block = [b' '; WIDTH];
    if let (Some(first), Some(last)) = (bytes.first_chunk::<8>(), bytes.last_chunk::<8>()) {
        block[..8].copy_from_slice(first);
        block[8..].copy_from_slice(last);
    } else if let (Some(first), Some(last)) = (bytes.first_chunk::<4>(), bytes.last_chunk::<4>()) {
        block[..4].copy_from_slice(first);
        block[4..8].copy_from_slice(last);
    } else {
        return bytes.iter().all(|&byte| byte.is_ascii() && !is_special(byte));
    }
    plain(&block)
}

/// One bit for each special byte, and one for each byte that is not ASCII.
#[cfg(target_arch = "x86_64")]
#[inline]
#[expect(unsafe_code, reason = "this loop is most of the cost of reading and writing JSON")]
fn classify(block: &[u8; WIDTH]) -> (u32, u32) {
    use std::arch::x86_64::*;
    // SAFETY: SSE2 is part of x86-64, and the unaligned load reads exactly the sixteen bytes of `block`.
    unsafe {
        let bytes = _mm_loadu_si128(block.as_ptr().cast());
        let control = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(0x1f)), bytes);
        let quote = _mm_cmpeq_epi8(bytes, _mm_set1_epi8(b'"' as i8));
        let backslash = _mm_cmpeq_epi8(bytes, _mm_set1_epi8(b'\\' as i8));
        let special = _mm_or_si128(control, _mm_or_si128(quote, backslash));
        (_mm_movemask_epi8(special) as u32, _mm_movemask_epi8(bytes) as u32)
    }
}

#[cfg(not(target_arch = "x86_64"))]
use classify_portably as classify;

#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline]
fn classify_portably(block: &[u8; WIDTH]) -> (u32, u32) {
    block.iter().rev().fold((0, 0), |(special, wide), &byte| {
        (special << 1 | u32::from(is_special(byte)), wide << 1 | u32::from(!byte.is_ascii()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_is_judged_right_at_every_place_of_every_length() {
        for length in 1..=2 * WIDTH + 1 {
            for place in 0..length {
                for byte in 0..=u8::MAX {
                    let mut bytes = vec![b'a'; length];
                    bytes[place] = byte;
                    assert_eq!(find(&bytes), is_special(byte).then_some(place));
                    assert_eq!(is_plain(&bytes), byte.is_ascii() && !is_special(byte));
                    if let Some(block) = bytes.first_chunk() {
                        assert_eq!(classify(block), classify_portably(block));
                    }
                }
            }
        }
    }
}
