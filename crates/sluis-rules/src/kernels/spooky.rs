//! Bob Jenkins's SpookyHash V2, with seed 0. No maintained crate has it without a C++ compiler.

use std::array;
use std::num::Wrapping;

type Word = Wrapping<u64>;

const FILLER: Word = Wrapping(0xdead_beef_dead_beef);
const BLOCK_BYTES: usize = 96;

/// The first 64 bits. The 32-bit hash is their lower half.
pub(crate) fn hash(bytes: &[u8]) -> u64 {
    if bytes.len() < 2 * BLOCK_BYTES { short(bytes) } else { long(bytes) }.0
}

/// The first `N` words of `bytes`, filled up with zeros.
fn words<const N: usize>(bytes: &[u8]) -> [Word; N] {
    let byte = |index| bytes.get(index).copied().unwrap_or(0);
    array::from_fn(|word| Wrapping(u64::from_le_bytes(array::from_fn(|index| byte(8 * word + index)))))
}

fn rotate(word: &mut Word, bits: u32) {
    word.0 = word.0.rotate_left(bits);
}

fn short(bytes: &[u8]) -> Word {
    let mut state = [Wrapping(0), Wrapping(0), FILLER, FILLER];
    let (halves, tail) = bytes.as_chunks::<16>();
    for (index, half) in halves.iter().enumerate() {
        let at = if index % 2 == 0 { 2 } else { 0 };
        state[at..].iter_mut().zip(words::<2>(half)).for_each(|(word, input)| *word += input);
        if at == 2 {
            for (round, bits) in [50, 52, 30, 41, 54, 48, 38, 37, 62, 34, 5, 36].into_iter().enumerate() {
                let at = |offset: usize| (round + offset) % 4;
                rotate(&mut state[at(2)], bits);
                state[at(2)] += state[at(3)];
                state[at(0)] ^= state[at(2)];
            }
        }
    }
    let last = if tail.is_empty() { [FILLER; 2] } else { words(tail) };
    state[2] += last[0];
    state[3] += last[1] + Wrapping((bytes.len() as u64) << 56);
    for (round, bits) in [15, 52, 26, 51, 28, 9, 47, 54, 32, 25, 63].into_iter().enumerate() {
        let at = |offset: usize| (round + offset) % 4;
        state[at(3)] ^= state[at(2)];
        rotate(&mut state[at(2)], bits);
        state[at(3)] += state[at(2)];
    }
    state[0]
}

fn long(bytes: &[u8]) -> Word {
    let mut state: [Word; 12] = array::from_fn(|index| if index % 3 == 2 { FILLER } else { Wrapping(0) });
    let (blocks, tail) = bytes.as_chunks::<BLOCK_BYTES>();
    for block in blocks.iter().map(|block| words::<12>(block)) {
        for (round, bits) in [11, 32, 43, 31, 17, 28, 39, 57, 55, 54, 22, 46].into_iter().enumerate() {
            let at = |offset: usize| (round + offset) % 12;
            state[round] += block[round];
            state[at(2)] ^= state[at(10)];
            state[at(11)] ^= state[round];
            rotate(&mut state[round], bits);
            state[at(11)] += state[at(1)];
        }
    }
    let mut last = words::<12>(tail);
    last[11] += (tail.len() as u64) << 56;
    state.iter_mut().zip(last).for_each(|(word, input)| *word += input);
    for (round, bits) in [44, 15, 34, 21, 38, 33, 10, 13, 38, 53, 42, 54].repeat(3).into_iter().enumerate() {
        let at = |offset: usize| (round + offset) % 12;
        state[at(11)] += state[at(1)];
        state[at(2)] ^= state[at(11)];
        rotate(&mut state[at(1)], bits);
    }
    state[0]
}
