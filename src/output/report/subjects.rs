//! What has a view of its own in the report: passes, programs, textures, functions, groups and
//! places.

use std::collections::BTreeMap;
use std::hash::Hash;

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::analysis::highlights::Highlights;
use crate::analysis::rollup::By;
use crate::analysis::table::Cell;
use crate::analysis::{Pass, Study, formats, target_bytes, texture_name};
use crate::profile::{CallRecord, Shot, Target, Texture};
use crate::replay::Operation;

#[derive(Default, Serialize)]
pub struct Description<'a> {
    name: String,
    facts: Option<String>,
    picture: Option<String>,
    /// The call that made it.
    call: Option<u64>,
    /// A program's number, and its source by stage.
    number: Option<u32>,
    sources: Vec<(String, &'a str)>,
}

/// Numbers things in the order in which they are met.
struct Numbering<T> {
    all: Vec<T>,
    numbers: FxHashMap<T, u32>,
}

pub struct SubjectIndex<'a> {
    pub study: &'a Study<'a>,
    passes: Numbering<&'a str>,
    pass_names: Vec<String>,
    functions: Numbering<&'static str>,
    /// By call number, with its pass if it is work.
    records: FxHashMap<u64, (&'a CallRecord, Option<u32>)>,
}

impl<T: Copy + Eq + Hash> Numbering<T> {
    fn of(items: impl Iterator<Item = T>) -> Self {
        let mut numbering = Self {
            all: Vec::new(),
            numbers: FxHashMap::default(),
        };
        for item in items {
            numbering.numbers.entry(item).or_insert_with(|| {
                numbering.all.push(item);
                numbering.all.len() as u32 - 1
            });
        }
        numbering
    }
}

/// A profile of every call may have millions that only set state.
pub fn is_listed(record: &CallRecord) -> bool {
    record.operation != Operation::State
}

pub fn texture_facts(study: &Study, texture: &Texture) -> String {
    let mipmaps = if texture.mipmapped { ", mipmaps" } else { "" };
    format!(
        "{} {}{mipmaps}, {}",
        texture.size,
        texture.format,
        Cell::Bytes(study.texture_bytes(texture))
    )
}

/// What a page's script finds a picture by.
pub fn key(shot: Shot) -> String {
    match shot {
        Shot::Frame(frame) => format!("frame-{frame}"),
        Shot::Target(call) => format!("target-{call}"),
        Shot::Change(call) => format!("call-{call}"),
        Shot::Texture(index) => format!("texture-{index}"),
    }
}

pub fn target_facts(target: &Target) -> String {
    let samples = if target.samples > 1 {
        format!(", {} samples", target.samples)
    } else {
        String::new()
    };
    format!(
        "{} {}{samples}, {}",
        target.size,
        formats(target),
        Cell::Bytes(target_bytes(target))
    )
}

/// A pass on a target with no label is named after the program that has most of its time.
fn pass_names(study: &Study, passes: &Numbering<&str>) -> Vec<String> {
    let mut costs = vec![BTreeMap::<&str, u64>::new(); passes.all.len()];
    let mut targets = vec![None; passes.all.len()];
    for pass in study.passes.iter().flatten() {
        let index = passes.numbers[pass.identity.as_str()] as usize;
        let target = pass
            .target
            .map(|target| &study.profile.catalog.targets[target as usize]);
        targets[index] = target.filter(|target| target.label.is_none() && target.framebuffer != 0);
        for record in pass
            .records
            .iter()
            .filter(|record| targets[index].is_some() && record.runs_program())
        {
            let cost = costs[index].entry(study.program_name(record)).or_default();
            *cost = cost.saturating_add(study.cost(record).unwrap_or(1));
        }
    }
    let mut bearers = FxHashMap::<String, u32>::default();
    let name = |index: usize| {
        let main = costs[index]
            .iter()
            .max_by_key(|(_, cost)| **cost)
            .map(|(program, _)| *program);
        let name = match targets[index] {
            Some(target) => format!("{} at {}", main.unwrap_or("offscreen work"), target.size),
            None => passes.all[index].to_owned(),
        };
        let count = *bearers
            .entry(name.clone())
            .and_modify(|count| *count += 1)
            .or_insert(1);
        if count == 1 {
            name
        } else {
            format!("{name} ({count})")
        }
    };
    (0..passes.all.len()).map(name).collect()
}

impl<'a> SubjectIndex<'a> {
    pub fn of(study: &'a Study<'a>) -> Self {
        let passes = Numbering::of(
            study
                .passes
                .iter()
                .flatten()
                .map(|pass| pass.identity.as_str()),
        );
        let listed = || study.profile.records().filter(|record| is_listed(record));
        let mut records: FxHashMap<_, _> =
            listed().map(|record| (record.no, (record, None))).collect();
        for pass in study.passes.iter().flatten() {
            let number = passes.numbers[pass.identity.as_str()];
            records.extend(
                pass.records
                    .iter()
                    .map(|record| (record.no, (*record, Some(number)))),
            );
        }
        Self {
            study,
            pass_names: pass_names(study, &passes),
            passes,
            functions: Numbering::of(listed().map(CallRecord::name)),
            records,
        }
    }

    pub fn pass_number(&self, pass: &Pass) -> u32 {
        self.passes.numbers[pass.identity.as_str()]
    }

    pub fn pass_name(&self, identity: &str) -> Option<&str> {
        Some(&self.pass_names[*self.passes.numbers.get(identity)? as usize])
    }

    pub fn record(&self, call: u64) -> Option<&'a CallRecord> {
        Some(self.records.get(&call)?.0)
    }

    /// The subject of one kind that a record belongs to: the kind's name in an address, and its
    /// number.
    pub fn of_record(&self, by: By, record: &CallRecord) -> Option<(&'static str, u32)> {
        let subject = record.subject();
        Some(match by {
            By::Pass => ("pass", self.records.get(&record.no)?.1?),
            By::Program => ("program", subject.program?),
            By::Texture => ("texture", subject.texture?),
            By::Group => ("group", subject.group?),
            By::Function | By::Operation => {
                ("function", *self.functions.numbers.get(record.name())?)
            }
            By::Source => (
                "place",
                *self.study.profile.about.places.stack(record.no).first()?,
            ),
            By::Frame | By::Draw | By::Caller | By::Resource => return None,
        })
    }

    pub fn described(
        &self,
        highlights: &Highlights,
    ) -> BTreeMap<&'static str, Vec<Description<'a>>> {
        let study = self.study;
        let catalog = &study.profile.catalog;
        let places = &study.profile.about.places;
        let named = |name: String| Description {
            name,
            ..Description::default()
        };

        let mut passes: Vec<_> = self.pass_names.iter().cloned().map(named).collect();
        for pass in study.passes.iter().flatten() {
            let subject = &mut passes[self.pass_number(pass) as usize];
            subject.facts = subject
                .facts
                .take()
                .or_else(|| Some(target_facts(&catalog.targets[pass.target? as usize])));
        }
        for pass in highlights
            .frames
            .iter()
            .rev()
            .flat_map(|frame| &study.passes[frame.index])
        {
            if let Some(shot) = pass
                .shot()
                .filter(|shot| highlights.shots.wanted.contains(shot))
            {
                passes[self.pass_number(pass) as usize].picture = Some(key(shot));
            }
        }

        let pictured_draws = || {
            highlights
                .frames
                .iter()
                .flat_map(|frame| &frame.draws)
                .filter(|record| record.is_draw())
        };
        let programs = catalog
            .programs
            .iter()
            .zip(&study.program_names)
            .zip(0..)
            .map(|((program, name), index)| Description {
                number: Some(program.number),
                sources: program
                    .sources
                    .iter()
                    .map(|source| (source.stage.name(), source.text.as_str()))
                    .collect(),
                picture: pictured_draws()
                    .find(|record| record.subject().program == Some(index))
                    .map(|record| key(Shot::Change(record.no))),
                ..named(name.clone())
            });
        let textures = catalog
            .textures
            .iter()
            .zip(0..)
            .map(|(texture, index)| Description {
                facts: Some(texture_facts(study, texture)),
                picture: Some(key(Shot::Texture(index))),
                call: Some(texture.call),
                ..named(texture_name(texture))
            });
        BTreeMap::from([
            ("pass", passes),
            ("program", programs.collect()),
            ("texture", textures.collect()),
            (
                "function",
                self.functions
                    .all
                    .iter()
                    .map(|name| named((*name).into()))
                    .collect(),
            ),
            (
                "group",
                (0..catalog.groups.len() as u32)
                    .map(|group| named(catalog.group_name(Some(group))))
                    .collect(),
            ),
            (
                "place",
                (0..places.places.len() as u32)
                    .map(|place| named(places.name(place)))
                    .collect(),
            ),
        ])
    }
}
