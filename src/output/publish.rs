//! Puts finished output in its folder, and takes away only what an earlier manifest lists.
//!
//! Files are written in a hidden folder beside their destination. Once all are ready they are renamed
//! into place under a lock, a whole table at a time where nothing else is in its folder.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use tempfile::TempDir;

use super::table::UNFINISHED;
use super::{GenerateOptions, Manifest, Shard, TableEntry};
use crate::error::{Error, Result, refuse};
use crate::files;

/// Lists old and new files alike while they change places, so that none is left unlisted by a kill.
const INCOMPLETE: &str = "_incomplete";
const MANIFEST: &str = "_manifest";

pub struct Destination {
    staging: TempDir,
    /// Held while this run lives, which tells its folder from one that a killed run left.
    _alive: File,
    out: Out,
}

/// The output folder, which goes again if this run made it and put nothing there.
struct Out {
    path: PathBuf,
    is_new: bool,
    force: bool,
    /// Whether only some tables are written, and the others stay.
    partial: bool,
}

impl Drop for Out {
    fn drop(&mut self) {
        if self.is_new {
            _ = fs::remove_dir(&self.path);
        }
    }
}

/// An earlier manifest, split by what happens to its tables.
struct Earlier {
    path: PathBuf,
    kept: Manifest,
    replaced: Vec<TableEntry>,
}

fn label(shard: Option<Shard>) -> String {
    shard.map(|Shard { number, count }| format!("-{number:05}-of-{count:05}")).unwrap_or_default()
}

/// Some network file systems have no locks. There, runs into one folder must not overlap their last moment.
fn locked(path: &Path) -> io::Result<File> {
    File::open(path).inspect(|folder| _ = folder.lock())
}

impl Destination {
    /// `planned` names the tables to come. Refuses now what could not be published later.
    pub fn open(path: &Path, planned: &Manifest, options: &GenerateOptions) -> Result<Self> {
        files::check_folder(path)?;
        let out = Out {
            path: path.to_owned(),
            is_new: !path.exists(),
            force: options.force,
            partial: !options.tables.is_empty(),
        };
        let unwritable = |cause| Error::writing(path, cause);
        let _lock = fs::create_dir_all(path).and_then(|()| locked(path)).map_err(unwritable)?;
        out.earlier(planned)?;
        let prefix = format!(".skewbench{}.", label(planned.shard));
        for left in out
            .entries(&prefix)?
            .into_iter()
            .filter(|left| File::open(left).is_ok_and(|folder| folder.try_lock().is_ok()))
        {
            _ = fs::remove_dir_all(left);
        }
        let staging = tempfile::Builder::new().prefix(&prefix).tempdir_in(path).map_err(unwritable)?;
        Ok(Self { _alive: locked(staging.path()).map_err(unwritable)?, staging, out })
    }

    pub fn staging(&self) -> PathBuf {
        self.staging.path().to_owned()
    }

    pub fn publish(self, new: &Manifest) -> Result<()> {
        crate::parallel::check_interrupt()?;
        let (out, staging) = (&self.out.path, self.staging.path());
        let unwritable = |cause| Error::writing(out, cause);
        let _lock = locked(out).map_err(unwritable)?;
        let earlier = self.out.earlier(new)?;
        let replaced = earlier.iter().flat_map(|earlier| earlier.replaced.clone()).collect_vec();
        let old: HashSet<PathBuf> =
            replaced.iter().flat_map(|table| &table.files).map(|file| out.join(&file.path)).collect();
        for path in new.paths().map(|path| out.join(path)) {
            if path.symlink_metadata().is_ok() && !old.contains(&path) {
                refuse!("{} is in the way, and no manifest lists it; move it or choose another folder", path.display());
            }
        }
        for path in new.paths().map(|path| out.join(path)).chain(old.iter().cloned()) {
            if let Some(link) =
                path.ancestors().skip(1).take_while(|folder| folder != out).find(|folder| folder.is_symlink())
            {
                refuse!("{} is a link, which may lead outside the output folder", link.display());
            }
        }

        let own = |stem: &str| out.join(format!("{stem}{}.json", label(new.shard)));
        let kept = earlier
            .iter()
            .filter(|earlier| earlier.path == own(MANIFEST))
            .flat_map(|earlier| earlier.kept.tables.clone());
        let finished = Manifest::new(new.shard.unwrap_or(Shard::WHOLE), kept.chain(new.tables.clone()).collect());
        // Written before anything moves, since a full disk could refuse them.
        files::save(&staging.join(MANIFEST), files::to_json(&finished)?)?;
        files::save(
            &own(INCOMPLETE),
            files::to_json(&Manifest::new(Shard::WHOLE, [replaced, new.tables.clone()].concat()))?,
        )?;
        for earlier in earlier.iter().filter(|earlier| earlier.path != own(INCOMPLETE) && !earlier.replaced.is_empty())
        {
            if earlier.kept.tables.is_empty() {
                fs::remove_file(&earlier.path).map_err(unwritable)?;
            } else {
                files::save(&earlier.path, files::to_json(&earlier.kept)?)?;
            }
        }
        self.move_in(new, old).and_then(|()| fs::rename(staging.join(MANIFEST), own(MANIFEST))).map_err(unwritable)?;
        fs::remove_file(own(INCOMPLETE)).map_err(unwritable)?;
        new.shard.map_or(Ok(()), |shard| self.out.merge_shards(shard.count))
    }

    fn move_in(&self, new: &Manifest, mut old: HashSet<PathBuf>) -> io::Result<()> {
        let (out, staging) = (&self.out.path, self.staging.path());
        new.paths().try_for_each(|path| fs::rename(staging.join(format!("{path}{UNFINISHED}")), staging.join(path)))?;
        for table in new.tables.iter().filter(|table| !table.files.is_empty()) {
            let (staged, target) = (staging.join(&table.name), out.join(&table.name));
            let only_old = files::under(&target)?.iter().all(|file| old.contains(file));
            let swap = || {
                renameat_with(CWD, &staged, CWD, &target, RenameFlags::EXCHANGE).is_ok()
                    || fs::rename(&staged, &target).is_ok()
            };
            if !(new.shard.is_none() && only_old && swap()) {
                for file in &table.files {
                    let path = out.join(&file.path);
                    path.parent().map_or(Ok(()), fs::create_dir_all)?;
                    fs::rename(staging.join(&file.path), path)?;
                }
            }
        }
        new.paths().for_each(|path| _ = old.remove(&out.join(path)));
        for path in old {
            fs::remove_file(&path)
                .or_else(|cause| if cause.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(cause) })?;
            // Only empty folders go.
            _ = path.ancestors().skip(1).take_while(|folder| folder != out).try_for_each(fs::remove_dir);
        }
        Ok(())
    }
}

impl Out {
    fn entries(&self, prefix: &str) -> Result<Vec<PathBuf>> {
        let entries: Vec<_> =
            self.path.read_dir().and_then(Iterator::collect).map_err(|cause| Error::reading(&self.path, cause))?;
        Ok(entries
            .iter()
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
            .map(fs::DirEntry::path)
            .sorted()
            .collect())
    }

    /// The manifests that are there, if what they list may be replaced.
    fn earlier(&self, new: &Manifest) -> Result<Vec<Earlier>> {
        let mut all = Vec::new();
        for path in [self.entries(MANIFEST)?, self.entries(INCOMPLETE)?]
            .concat()
            .into_iter()
            .filter(|path| path.extension() == Some("json".as_ref()))
        {
            let mut kept = Manifest::read(&path)?;
            let sibling =
                kept.shard.zip(new.shard).is_some_and(|(theirs, ours)| theirs.count == ours.count && theirs != ours);
            let merged = new.shard.is_some() && kept.shard.is_none() && path.ends_with(Manifest::NAME);
            let mut replaced = Vec::new();
            for mut table in std::mem::take(&mut kept.tables) {
                let again = new.tables.iter().find(|own| own.name == table.name);
                let same = again.is_some_and(|own| (&own.data, own.format) == (&table.data, table.format));
                if again.map_or(self.partial, |_| sibling && same) {
                    kept.tables.push(table);
                    continue;
                }
                // The shards' own manifests say which of a merged one's files are whose.
                if merged && same && self.path.join(format!("{MANIFEST}{}.json", label(new.shard))).exists() {
                    table.files.clear();
                }
                replaced.push(table);
            }
            if !replaced.is_empty() && !self.force {
                refuse!(
                    "{} already holds `{}` from an earlier run; pass --force to replace it",
                    self.path.display(),
                    replaced[0].name
                );
            }
            all.push(Earlier { path, kept, replaced });
        }
        for folder in new.tables.iter().map(|table| self.path.join(&table.name)) {
            if folder.exists() && !folder.is_dir() {
                refuse!("{} is in the way; move it or choose another folder", folder.display());
            }
            let listed: HashSet<_> =
                all.iter().flat_map(|earlier| earlier.kept.paths()).map(|path| self.path.join(path)).collect();
            if !self.force
                && files::under(&folder)
                    .map_err(|cause| Error::reading(&folder, cause))?
                    .iter()
                    .any(|file| !listed.contains(file))
            {
                refuse!(
                    "{} is not empty; choose another folder, or pass --force to write beside what is there",
                    folder.display()
                );
            }
        }
        Ok(all)
    }

    /// The last shard to finish writes the manifest of the whole.
    fn merge_shards(&self, count: u32) -> Result<()> {
        let paths = (1..=count)
            .map(|number| self.path.join(format!("{MANIFEST}{}.json", label(Some(Shard { number, count })))))
            .collect_vec();
        if !paths.iter().all(|path| path.exists()) {
            return Ok(());
        }
        let mut parts: Vec<_> = paths.iter().map(|path| Manifest::read(path)).try_collect()?;
        let whole_path = self.path.join(Manifest::NAME);
        let mut whole = if whole_path.exists() { Manifest::read(&whole_path)?.tables } else { Vec::new() };
        for mut table in parts.remove(0).tables {
            let others = parts
                .iter()
                .map(|part| part.tables.iter().find(|other| (&other.name, &other.data) == (&table.name, &table.data)));
            let Some(others) = others.collect::<Option<Vec<_>>>() else { return Ok(()) };
            table.files.extend(others.iter().flat_map(|other| other.files.clone()));
            table.rows = table.files.iter().map(|file| file.rows).sum();
            whole.retain(|earlier| earlier.name != table.name);
            whole.push(table);
        }
        files::save(&whole_path, files::to_json(&Manifest::new(Shard::WHOLE, whole))?)
    }
}
