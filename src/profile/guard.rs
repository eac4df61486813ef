//! The limits that a nightly job holds its data to.

use super::{KeyProfile, Profile};
use crate::error::{Result, refuse};
use crate::words;

/// A hot key is new if its share is this many times the baseline's.
const NEW_AT: f64 = 2.0;

#[derive(Default)]
pub struct Guard {
    pub max_share: Option<f64>,
    pub max_nulls: Option<f64>,
    pub baseline: Option<Profile>,
    /// By what part the rows may grow since the baseline, or it may exceed them.
    pub max_change: f64,
}

impl Guard {
    /// Each limit that is crossed, in words.
    pub fn violations(&self, profile: &Profile) -> Result<Vec<String>> {
        let share = |rows: u64| rows as f64 / profile.rows.max(1) as f64;
        let mut found = Vec::new();
        for key in &profile.keys {
            for (top, limit) in
                key.top.iter().filter_map(|top| Some((top, self.max_share.filter(|limit| share(top.rows) > *limit)?)))
            {
                let (name, own) = (words::key(&key.columns, &top.value), words::percent(share(top.rows)));
                found.push(format!("{name} has {own} of the rows, over --max-share {}.", words::percent(limit)));
            }
            found.extend(self.max_nulls.filter(|limit| share(key.nulls) > *limit).map(|limit| {
                format!(
                    "{} is {} of the rows, over --max-nulls {}.",
                    null(key),
                    words::percent(share(key.nulls)),
                    words::percent(limit)
                )
            }));
        }
        let Some(baseline) = &self.baseline else { return Ok(found) };
        if profile.rows.max(baseline.rows) as f64 > profile.rows.min(baseline.rows) as f64 * (1.0 + self.max_change) {
            let (now, then) = (words::counted(profile.rows, "row"), words::count(baseline.rows));
            found.push(format!("The volume changed: {now}, and the baseline had {then}."));
        }
        let earlier = |key: &KeyProfile| baseline.keys.iter().find(|old| old.columns == key.columns);
        let unknown = profile.keys.iter().filter(|key| earlier(key).is_none()).collect::<Vec<_>>();
        if let Some(key) = unknown.first().filter(|_| !profile.ranked || unknown.len() == profile.keys.len()) {
            refuse!("the baseline has no counts of `{}`; make it with the same --key", key.columns.join(","));
        }
        for (key, old) in profile.keys.iter().filter_map(|key| Some((key, earlier(key)?))) {
            // A key that the baseline does not list had no more rows than the last that it does.
            let unlisted = old.top.last().filter(|_| old.distinct > old.top.len() as u64).map_or(0, |last| last.rows);
            let hot = key.top.iter().filter(|top| top.hot).map(|top| {
                let before = old.top.iter().find(|old| old.value == top.value).map_or(unlisted, |old| old.rows);
                (words::key(&key.columns, &top.value), top.rows, before)
            });
            let nulls =
                super::is_hot(key.nulls, profile.rows, key.partitions.len()).then(|| (null(key), key.nulls, old.nulls));
            for (name, rows, before) in hot.chain(nulls) {
                let before = before as f64 / baseline.rows.max(1) as f64;
                found.extend((share(rows) >= NEW_AT * before || share(rows) - before >= 0.25).then(|| {
                    format!(
                        "New hot key: {name} has {} of the rows, and had {} or less.",
                        words::percent(share(rows)),
                        words::percent(before)
                    )
                }));
            }
        }
        Ok(found)
    }
}

fn null(key: &KeyProfile) -> String {
    format!("null in {}", words::plain(&key.columns.join(" or ")))
}
