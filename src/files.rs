//! Files that appear whole or not at all.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Has `fill` write a new file, which then takes the place of any at `path`.
pub fn replace(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    let write = || {
        // A device or a pipe, such as /dev/stdout, must not be renamed over.
        if path.metadata().is_ok_and(|existing| !existing.is_file()) {
            return fill(&mut File::options().write(true).open(path)?);
        }
        std::fs::create_dir_all(folder_of(path))?;
        let mut file =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder_of(path))?;
        fill(file.as_file_mut())?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(|cause| Error::writing(path, cause))
}

pub fn save(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    replace(path, |file| file.write_all(content.as_ref()))
}

pub fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string_pretty(value).map(|json| json + "\n").map_err(|cause| Error::Failed(cause.to_string()))
}

/// Refuses now a folder that could not be made or written to after the work.
pub fn check_folder(folder: &Path) -> Result<()> {
    let existing = folder.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(Path::new("."));
    let problem = match rustix::fs::access(existing, rustix::fs::Access::WRITE_OK) {
        _ if !existing.is_dir() => format!("{} is not a folder", existing.display()),
        Err(cause) => cause.to_string(),
        Ok(()) => return Ok(()),
    };
    Err(Error::Input(format!("cannot write in {}: {problem}", folder.display())))
}

/// Likewise for a file.
pub fn check_file(path: &Path) -> Result<()> {
    match path.metadata() {
        Ok(existing) if existing.is_dir() => Err(Error::Input(format!("{} is a folder; name a file", path.display()))),
        Ok(existing) if !existing.is_file() => Ok(()),
        _ => check_folder(folder_of(path)),
    }
}

/// The files beneath a folder. Links are listed, not followed.
pub fn under(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in if folder.is_dir() { folder.read_dir()?.collect() } else { Vec::new() } {
        let entry = entry?;
        files.extend(if entry.file_type()?.is_dir() { under(&entry.path())? } else { vec![entry.path()] });
    }
    Ok(files)
}
