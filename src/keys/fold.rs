//! Folds a column of numbers into a running hash of each row.

use multiversion::multiversion;
use polars::prelude::*;

use crate::data::series;

/// Every row takes `step`, in a loop that runs on vectors. Nulls are then put right, with `null` in its place.
pub fn numbers<T: PolarsNumericType, Hash: Copy>(
    hashes: &mut [Hash],
    column: &Series,
    step: impl Fn(Hash, T::Native) -> Hash,
    null: impl Fn(Hash) -> Hash,
) -> PolarsResult<()> {
    let numbers = series::ordinals::<T>(column)?;
    let nulls = numbers.rechunk_validity().map(|valid| !&valid).unwrap_or_default();
    let skipped: Vec<_> = nulls.true_idx_iter().map(|row| (row, null(hashes[row]))).collect();
    each(hashes, numbers.downcast_as_array().values().as_slice(), step);
    skipped.into_iter().for_each(|(row, hash)| hashes[row] = hash);
    Ok(())
}

#[multiversion(targets = "simd")]
fn each<Hash: Copy, Value: Copy, Step: Fn(Hash, Value) -> Hash>(hashes: &mut [Hash], values: &[Value], step: Step) {
    for (hash, value) in hashes.iter_mut().zip(values) {
        *hash = step(*hash, *value);
    }
}

/// A last step, for every row.
pub fn finish<Hash: Copy>(mut hashes: Vec<Hash>, step: impl Fn(Hash) -> Hash) -> Vec<Hash> {
    let nothing = vec![(); hashes.len()];
    each(&mut hashes, &nothing, |hash, ()| step(hash));
    hashes
}
