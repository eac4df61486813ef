//! Hashes of keys and rows.

pub mod digest;
pub mod spark_hash;
