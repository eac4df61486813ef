//! A keyed permutation of `0..size` that needs no memory.
//!
//! It is a Feistel network over two digits of about `√size` each, with cycle walking for the few
//! results past the end (Black and Rogaway, "Ciphers with Arbitrary Finite Domains", 2002).

use multiversion::multiversion;

use crate::random::Stream;

#[derive(Debug, Clone, Copy)]
pub struct Permutation {
    size: u64,
    low_bits: u32,
    /// The high digit is below this.
    high_limit: u64,
    keys: [[u32; 2]; 2],
}

/// All in 32 bits, so that vector instructions can do many at once.
#[inline(always)]
fn scramble(digit: u64, key: u32) -> u64 {
    let bits = (digit as u32 ^ key).wrapping_mul(0x9e37_79b1);
    let bits = (bits ^ (bits >> 15)).wrapping_mul(0x85eb_ca77);
    u64::from((bits ^ (bits >> 13)).wrapping_mul(0xc2b2_ae3d))
}

impl Permutation {
    pub fn new(size: u64, stream: Stream) -> Self {
        let low_bits = size.max(1).ilog2().div_ceil(2);
        let keys = [0, 1].map(|round| [stream.at(round) as u32, (stream.at(round) >> 32) as u32]);
        Self { size, low_bits, high_limit: size.div_ceil(1 << low_bits), keys }
    }

    #[inline(always)]
    fn high_step(&self, low: u64, key: u32) -> u64 {
        (scramble(low, key) * self.high_limit) >> 32
    }

    #[inline(always)]
    fn low_step(&self, high: u64, key: u32) -> u64 {
        scramble(high, key) >> (32 - self.low_bits)
    }

    #[inline(always)]
    fn encrypt(&self, number: u64) -> u64 {
        let (mut high, mut low) = (number >> self.low_bits, number & ((1 << self.low_bits) - 1));
        for [first, second] in self.keys {
            high += self.high_step(low, first);
            high = high.min(high.wrapping_sub(self.high_limit));
            low ^= self.low_step(high, second);
        }
        high << self.low_bits | low
    }

    fn decrypt(&self, number: u64) -> u64 {
        let (mut high, mut low) = (number >> self.low_bits, number & ((1 << self.low_bits) - 1));
        for [first, second] in self.keys.into_iter().rev() {
            low ^= self.low_step(high, second);
            high = (high + self.high_limit - self.high_step(low, first)) % self.high_limit;
        }
        high << self.low_bits | low
    }

    #[inline]
    pub fn forward(&self, number: u64) -> u64 {
        let mut image = self.encrypt(number);
        while image >= self.size {
            image = self.encrypt(image);
        }
        image
    }

    pub fn backward(&self, image: u64) -> u64 {
        let mut number = self.decrypt(image);
        while number >= self.size {
            number = self.decrypt(number);
        }
        number
    }

    pub fn forward_all(&self, numbers: &[u64]) -> Vec<u64> {
        let mut images = encrypt_all(self, numbers);
        for image in images.iter_mut().filter(|image| **image >= self.size) {
            *image = self.forward(*image);
        }
        images
    }
}

#[multiversion(targets = "simd")]
fn encrypt_all(permutation: &Permutation, numbers: &[u64]) -> Vec<u64> {
    let mut images = numbers.to_vec();
    for image in &mut images {
        *image = permutation.encrypt(*image);
    }
    images
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_size_is_permuted_and_inverted() {
        for size in (1..300).chain([1021, 65_537]) {
            let permutation = Permutation::new(size, Stream::new(size));
            let numbers: Vec<u64> = (0..size).collect();
            let mut images = permutation.forward_all(&numbers);
            assert!(images.iter().map(|&image| permutation.backward(image)).eq(0..size), "size {size}");
            images.sort_unstable();
            assert_eq!(images, numbers);
        }
    }

    #[test]
    fn the_largest_sizes_invert() {
        for size in [u64::MAX, 1 << 63, (1 << 63) - 1, (1 << 62) + 1] {
            let permutation = Permutation::new(size, Stream::new(1));
            for number in (0..1000).chain(size - 1000..size) {
                assert_eq!(permutation.backward(permutation.forward(number)), number);
            }
        }
    }
}
