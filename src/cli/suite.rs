//! The traces and saved profiles in a folder and below it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Trace,
    Saved,
}

/// A file's path without its endings, and what those say that it is.
fn name_and_kind(path: &Path) -> Option<(PathBuf, Kind)> {
    let name = path.with_extension("");
    let ending = path.extension()?.to_ascii_lowercase();
    match ending.to_str()? {
        "trace" => Some((name, Kind::Trace)),
        "json" => Some((name, Kind::Saved)),
        "gz" | "zst" | "br" => name_and_kind(&name),
        _ => None,
    }
}

/// `above` has the folders that lead here, since a link may lead back to one of them.
fn walk(folder: &Path, above: &[PathBuf], files: &mut Vec<PathBuf>) -> Result<()> {
    let unreadable = || format!("cannot read {}", folder.display());
    let real = fs::canonicalize(folder).with_context(unreadable)?;
    if above.contains(&real) {
        return Ok(());
    }
    let above = [above, &[real]].concat();
    for entry in fs::read_dir(folder).with_context(unreadable)? {
        let path = entry.with_context(unreadable)?.path();
        if path.is_dir() {
            walk(&path, &above, files)?
        } else {
            files.push(path)
        }
    }
    Ok(())
}

/// By name. Where a name has files of several `kinds`, the first kind is taken. A second file of
/// that kind goes by its whole name.
pub fn files(root: &Path, kinds: &[Kind]) -> Result<BTreeMap<PathBuf, PathBuf>> {
    let mut paths = Vec::new();
    walk(root, &[], &mut paths)?;
    paths.sort();
    let mut found = BTreeMap::new();
    for wanted in kinds {
        let mut of_kind = BTreeMap::new();
        for path in &paths {
            let whole = path.strip_prefix(root)?;
            if let Some((name, _)) = name_and_kind(whole)
                .filter(|(name, kind)| kind == wanted && !found.contains_key(name))
            {
                of_kind.insert(
                    if of_kind.contains_key(&name) {
                        whole.to_owned()
                    } else {
                        name
                    },
                    path.clone(),
                );
            }
        }
        found.append(&mut of_kind);
    }
    let endings = if kinds.contains(&Kind::Saved) {
        ".trace or .json"
    } else {
        ".trace"
    };
    ensure!(
        !found.is_empty(),
        "{} has no {endings} file",
        root.display()
    );
    Ok(found)
}

/// `name` with more at its end, whatever dots it has.
pub fn with_ending(folder: &Path, name: &Path, ending: &str) -> PathBuf {
    let mut path = folder.join(name).into_os_string();
    path.push(ending);
    path.into()
}

/// Each path, or for a folder the traces and saved profiles in it.
pub fn with_files_below(paths: &[&Path]) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in paths {
        // Whatever reads the folder reports what is wrong with it.
        let _ = walk(path, &[], &mut files);
    }
    files.retain(|file| name_and_kind(file).is_some());
    files.extend(paths.iter().map(PathBuf::from));
    files
}
