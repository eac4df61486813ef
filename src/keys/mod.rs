//! Keys: their hashes, and which are junk.

pub mod digest;
mod fold;
pub mod junk;
pub mod spark_hash;

/// A key with fewer rows is never hot, however small the table.
pub const LEAST_HOT_ROWS: u64 = 10;

/// A key is hot above this share: twice a slot's fair one, or else half.
pub fn hot_share(slots: usize, partitions: usize) -> f64 {
    (2.0 / slots.min(partitions) as f64).min(0.5)
}
