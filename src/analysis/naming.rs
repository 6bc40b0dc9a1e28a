//! Names that a person recognises.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use md5::{Digest, Md5};
use regex::Regex;
use rustc_hash::FxHashMap;

use crate::gl::Stage;
use crate::profile::{Program, Target, Texture};

const TELLING_UNIFORMS: usize = 3;

static COMMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"//.*|(?s:/\*.*?\*/)|#line .*").expect("it is valid"));
static FILE_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[A-Za-z0-9_.-]+\.(?:frag|vert|geom|comp|tesc|tese|glsl|hlsl|[vfgc]sh?|[vf]p|shader)(?-u:\b)")
        .expect("it is valid")
});
static UNIFORM: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\buniform\s[\w\s]*?(\w+)\s*[;\[,={]").expect("it is valid"));

/// The same for the same sources, in any recording.
pub fn source_hash(program: &Program) -> u64 {
    let mut hash = Md5::new();
    program
        .sources
        .iter()
        .for_each(|source| hash.update(source.text.replace('\r', "")));
    if program.sources.is_empty() {
        hash.update(program.number.to_le_bytes());
    }
    hash.finalize()[..8]
        .iter()
        .fold(0, |number, byte| number << 8 | u64::from(*byte))
}

/// The last file that each stage's comments name, since what it includes comes before.
fn file_names(program: &Program) -> Option<String> {
    let mut sources: Vec<_> = program.sources.iter().collect();
    sources.sort_by_key(|source| source.stage != Stage::Fragment);
    let named = sources.iter().filter_map(|source| {
        let names: Vec<_> = COMMENT
            .find_iter(&source.text)
            .filter_map(|comment| Some(FILE_NAME.find(comment.as_str())?.as_str()))
            .collect();
        names
            .iter()
            .find(|name| !name.ends_with("sl"))
            .or(names.last())
            .copied()
    });
    let mut named: Vec<_> = named.take(2).collect();
    named.dedup();
    (!named.is_empty()).then(|| named.join(" + "))
}

fn uniforms(program: &Program) -> BTreeSet<&str> {
    program
        .sources
        .iter()
        .flat_map(|source| UNIFORM.captures_iter(&source.text))
        .filter_map(|found| Some(found.get(1)?.as_str()))
        .collect()
}

/// Each program's label, else the files that it came from, else the uniforms that few others have.
pub fn program_names(programs: &[Program]) -> Vec<String> {
    let uniforms: Vec<_> = programs.iter().map(uniforms).collect();
    let mut users = FxHashMap::<&str, usize>::default();
    uniforms
        .iter()
        .flatten()
        .for_each(|name| *users.entry(name).or_default() += 1);
    let given: Vec<_> = programs
        .iter()
        .map(|program| program.label.clone().or_else(|| file_names(program)))
        .collect();
    let mut bearers = FxHashMap::<&str, usize>::default();
    given
        .iter()
        .flatten()
        .for_each(|name| *bearers.entry(name).or_default() += 1);
    let name = |((program, own), given): ((&Program, &BTreeSet<&str>), &Option<String>)| {
        let hash = format!("#{:06x}", source_hash(program) >> 40);
        let mut telling: Vec<_> = own.iter().copied().collect();
        telling.sort_by_key(|name| users[name]);
        telling.truncate(TELLING_UNIFORMS);
        match given {
            Some(name) if bearers[name.as_str()] == 1 => name.clone(),
            Some(name) => format!("{name} {hash}"),
            None if telling.is_empty() => hash,
            None => format!("{} {hash}", telling.join(", ")),
        }
    };
    programs
        .iter()
        .zip(&uniforms)
        .zip(&given)
        .map(name)
        .collect()
}

pub fn formats(target: &Target) -> String {
    let names = target
        .colors
        .iter()
        .chain(&target.depth)
        .map(|surface| surface.format.replace("_COMPONENT", ""));
    names.collect::<Vec<_>>().join(" + ")
}

/// It has nothing of the recording's object names, so it holds across recordings.
pub fn target_name(target: &Target) -> String {
    match &target.label {
        Some(label) => label.clone(),
        None if target.framebuffer == 0 => "window".into(),
        None => format!("{} {}", target.size, formats(target)),
    }
}

pub fn texture_name(texture: &Texture) -> String {
    texture
        .label
        .clone()
        .unwrap_or_else(|| format!("texture {}", texture.number))
}
