//! Keys: their hashes, and which are junk.

pub mod digest;
pub mod junk;
pub mod spark_hash;
