//! Which pictures the report shows where, and why any is missing.

use std::collections::BTreeMap;

use serde::Serialize;

use super::packing;
use super::subjects::{SubjectIndex, key, target_facts, texture_facts};
use crate::analysis::highlights::{Highlight, Highlights};
use crate::analysis::{target_bytes, texture_name};
use crate::profile::{Photo, Shot};

#[derive(Serialize)]
pub struct FramePictures {
    number: u64,
    reason: &'static str,
    /// In their order: each pass's number, and its picture.
    passes: Vec<(u32, String)>,
    /// From the costliest.
    draws: Vec<u64>,
}

#[derive(Serialize)]
pub struct Card {
    name: String,
    kind: &'static str,
    facts: String,
    bytes: u64,
    picture: Option<String>,
    /// The kind and the number of what it leads to.
    subject: (&'static str, u32),
}

pub fn pictures(highlights: &Highlights, photos: Option<&[(Shot, Photo)]>) -> String {
    let taken: BTreeMap<_, _> = photos
        .into_iter()
        .flatten()
        .map(|(shot, photo)| (shot, photo))
        .collect();
    let reason = |shot: &Shot| match shot {
        _ if photos.is_none() => "No replay took pictures. A saved profile needs --trace for them",
        Shot::Texture(_) => {
            "It is not a 2D texture that reads as colour, or was deleted within its frame"
        }
        _ => "The driver cannot read this target",
    };
    let wanted = highlights.shots.wanted.iter();
    packing::pictures(wanted.map(|shot| (key(*shot), taken.get(shot).copied().ok_or(reason(shot)))))
}

pub fn frames(highlights: &Highlights, subjects: &SubjectIndex) -> Vec<FramePictures> {
    let study = subjects.study;
    let frame = |highlight: &Highlight| {
        let passes = study.passes[highlight.index].iter().filter_map(|pass| {
            let shot = pass
                .shot()
                .filter(|shot| highlights.shots.wanted.contains(shot))?;
            Some((subjects.pass_number(pass), key(shot)))
        });
        FramePictures {
            number: study.profile.frames[highlight.index].totals.frame,
            reason: highlight.reason,
            passes: passes.collect(),
            draws: highlight
                .draws
                .iter()
                .filter(|record| record.is_draw())
                .map(|record| record.no)
                .collect(),
        }
    };
    highlights.frames.iter().map(frame).collect()
}

pub fn cards(highlights: &Highlights, subjects: &SubjectIndex) -> Vec<Card> {
    let study = subjects.study;
    let catalog = &study.profile.catalog;
    let mut targets = BTreeMap::new();
    // A later pass has more of the target's picture, and the first of the chosen frames is the
    // typical one.
    let chosen = highlights
        .frames
        .iter()
        .rev()
        .flat_map(|frame| &study.passes[frame.index]);
    let pictured = chosen.filter(|pass| {
        pass.shot()
            .is_some_and(|shot| highlights.shots.wanted.contains(&shot))
    });
    targets.extend(
        study
            .passes
            .iter()
            .flatten()
            .chain(pictured)
            .filter_map(|pass| Some((pass.target?, pass))),
    );
    let targets = targets.into_iter().map(|(index, pass)| Card {
        name: subjects
            .pass_name(&pass.identity)
            .unwrap_or_default()
            .into(),
        kind: "target",
        facts: target_facts(&catalog.targets[index as usize]),
        bytes: target_bytes(&catalog.targets[index as usize]),
        picture: pass.shot().map(key),
        subject: ("pass", subjects.pass_number(pass)),
    });
    let textures = catalog
        .textures
        .iter()
        .zip(0..)
        .map(|(texture, index)| Card {
            name: texture_name(texture),
            kind: if texture.loaded { "loaded" } else { "rendered" },
            facts: texture_facts(study, texture),
            bytes: study.texture_bytes(texture),
            picture: Some(key(Shot::Texture(index))),
            subject: ("texture", index),
        });
    targets.chain(textures).collect()
}
