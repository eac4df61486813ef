//! Gives each row a position, at random but with none used twice. A share of the positions is then
//! exactly that share of the rows.

use std::ops::Range;
use std::sync::Arc;

use super::Rows;
use super::permutation::Permutation;
use super::ranks::scale_from;
use crate::random::Stream;

/// A table's rows, dealt out to its bursts. The last part is the rows in none.
#[derive(Debug)]
pub struct Bursts {
    pub permutation: Permutation,
    /// Where each part's dealt positions end.
    pub ends: Vec<u64>,
}

impl Bursts {
    pub fn part(&self, index: usize) -> Range<u64> {
        index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]
    }
}

/// Positions for the rows of some of a table's parts.
///
/// Each part's rows are spread evenly over the positions, so a share holds in every part as well as
/// over them all.
#[derive(Debug)]
pub struct Shuffle {
    bursts: Arc<Bursts>,
    parts: Vec<Stratum>,
}

#[derive(Debug)]
struct Stratum {
    dealt: Range<u64>,
    permutation: Permutation,
    /// The rows of this part and of all those after it.
    remaining: u64,
}

impl Stratum {
    fn size(&self) -> u64 {
        self.dealt.end - self.dealt.start
    }
}

impl Shuffle {
    pub fn new(bursts: &Arc<Bursts>, parts: &[usize], stream: Stream) -> Self {
        let mut remaining = parts.iter().map(|&part| bursts.part(part)).map(|dealt| dealt.end - dealt.start).sum();
        let stratum = |&part: &usize| {
            let dealt = bursts.part(part);
            let stratum = Stratum {
                permutation: Permutation::new(dealt.end - dealt.start, stream.fork(part as u64)),
                dealt,
                remaining,
            };
            remaining -= stratum.size();
            (stratum.size() > 0).then_some(stratum)
        };
        Self { bursts: bursts.clone(), parts: parts.iter().filter_map(stratum).collect() }
    }

    pub fn population(&self) -> u64 {
        self.parts.first().map_or(0, |first| first.remaining)
    }

    pub fn positions(&self, rows: &Rows) -> Vec<u64> {
        match &self.parts[..] {
            [only] if self.bursts.ends.len() == 1 => only.permutation.forward_all(rows.numbers),
            [only] => only.permutation.forward_all(
                &rows.dealt(&self.bursts).iter().map(|dealt| dealt - only.dealt.start).collect::<Vec<_>>(),
            ),
            _ => rows.dealt(&self.bursts).iter().map(|&dealt| self.spread(dealt)).collect(),
        }
    }

    /// Like Bresenham's line: a part takes evenly spaced slots, and the later parts share the rest.
    fn spread(&self, dealt: u64) -> u64 {
        let index = self.parts.partition_point(|part| part.dealt.end <= dealt);
        let own = &self.parts[index];
        let nth = own.permutation.forward(dealt - own.dealt.start);
        let slot = scale_from((own.remaining - 1) / 2, nth, own.remaining, own.size());
        self.parts[..index].iter().rfold(slot, |slot, earlier| {
            scale_from(earlier.remaining / 2, slot, earlier.remaining, earlier.remaining - earlier.size())
        })
    }

    /// The row that has this position.
    pub fn row(&self, mut position: u64) -> u64 {
        for part in &self.parts {
            let taken = |slots| scale_from(part.remaining / 2, slots, part.size(), part.remaining);
            let taken_before = taken(position);
            if taken(position + 1) > taken_before {
                let dealt = part.dealt.start + part.permutation.backward(taken_before);
                return if self.bursts.ends.len() == 1 { dealt } else { self.bursts.permutation.backward(dealt) };
            }
            position -= taken_before;
        }
        0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_are_a_bijection_and_every_part_is_spread_evenly() {
        let bursts =
            Arc::new(Bursts { permutation: Permutation::new(1009, Stream::new(1)), ends: vec![300, 300, 407, 1009] });
        let shuffle = Shuffle::new(&bursts, &[0, 1, 2, 3], Stream::new(2));
        let numbers: Vec<u64> = (0..1009).collect();
        let positions = shuffle.positions(&Rows::new(&numbers));
        assert!(positions.iter().map(|&position| shuffle.row(position)).eq(0..1009));
        let in_first_burst = |row: &&u64| bursts.permutation.forward(**row) < 300;
        let low = numbers.iter().filter(in_first_burst).filter(|&&row| positions[row as usize] < 101).count();
        assert_eq!(low, 30, "101 of 1009 positions are 30.03 of the burst's 300");
    }
}
