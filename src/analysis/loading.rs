//! Where the time of the loading frames went.

use rustc_hash::FxHashMap;

use super::Study;
use super::frames::{compile_ns, drawing_ns, readback_ns, upload_ns};
use super::naming::texture_name;
use super::table::{Cell, Section, Table, counted};
use crate::profile::{CallRecord, Detail, Resource};

/// A program or a texture with less of loading's time than this is not worth a row.
const LEAST_SHARE: f64 = 0.002;

#[derive(Default)]
struct Cost {
    compile_ns: u64,
    work_ns: u64,
    /// Its time and its number.
    worst: (u64, u64),
}

fn records<'a>(study: &Study<'a>) -> impl Iterator<Item = &'a CallRecord> + use<'a> {
    study.profile.frames[..study.loading]
        .iter()
        .flat_map(|frame| &frame.records)
}

fn whole_ns(study: &Study) -> u64 {
    study.profile.frames[..study.loading]
        .iter()
        .map(|frame| study.whole_ns(frame))
        .fold(0, u64::saturating_add)
}

/// Nothing, if no frame is loading or its calls were not measured.
pub fn sections(study: &Study, top: usize) -> Vec<Section> {
    let about = &study.profile.about;
    if study.loading == 0 || about.detail < Detail::Draw {
        return Vec::new();
    }
    let sum = |time: fn(&CallRecord) -> u64, is_measured: bool| {
        is_measured.then(|| records(study).map(time).fold(0, u64::saturating_add))
    };
    let is_timed = about.measures.gpu || about.measures.cpu;
    let mut parts = vec![
        (
            "compiling",
            "compile_ns",
            sum(compile_ns, about.measures.cpu),
        ),
        ("uploads", "upload_ns", sum(upload_ns, is_timed)),
        ("draws", "draw_ns", sum(drawing_ns, about.measures.gpu)),
        ("read-backs", "readback_ns", sum(readback_ns, is_timed)),
    ];
    let whole = whole_ns(study);
    let rest = whole.checked_sub(
        parts
            .iter()
            .filter_map(|part| part.2)
            .fold(0, u64::saturating_add),
    );
    parts.push(("other calls", "other_ns", rest));
    let in_words = |&(name, _, time): &(&str, _, Option<u64>)| {
        Some(format!(
            "{name} {} ({})",
            Cell::time(Some(time.filter(|time| *time > 0)?)),
            Cell::ratio(Cell::Share, time, Some(whole))
        ))
    };
    let mut lines = vec![
        parts
            .iter()
            .filter_map(in_words)
            .collect::<Vec<_>>()
            .join(", "),
    ];
    lines.extend(rest.is_none().then(|| {
        "These add up to more than the whole, since the CPU and the GPU work at once".into()
    }));
    let title = format!(
        "Loading: {}, {}",
        counted(study.loading, "frame"),
        Cell::time(Some(whole))
    );
    let values = parts
        .into_iter()
        .map(|(_, key, time)| (key, Cell::time(time)))
        .collect();
    vec![
        Section::facts("loading", title, lines, values),
        Section::table(
            "loading_costs",
            "Costliest while loading",
            costliest(study, top),
        ),
    ]
}

/// The `top` programs, and as many textures.
fn costliest(study: &Study, top: usize) -> Table {
    let catalog = &study.profile.catalog;
    let about = &study.profile.about;
    let built = about
        .resources
        .iter()
        .flatten()
        .flat_map(|program| program.build_calls.iter().map(move |call| (*call, program)));
    let built: FxHashMap<u64, &Resource> = built.collect();
    let names: FxHashMap<u32, &String> = catalog
        .programs
        .iter()
        .map(|program| program.number)
        .zip(&study.program_names)
        .collect();
    let mut costs = FxHashMap::<(&str, u32, String), Cost>::default();
    for record in records(study) {
        let subject = record.subject();
        let key = match (built.get(&record.no), subject.texture) {
            (Some(program), _) => (
                "program",
                program.number,
                names
                    .get(&program.number)
                    .map_or_else(|| program.name(), |name| (*name).clone()),
            ),
            _ if record.runs_program() => (
                "program",
                record.program,
                study.program_name(record).to_owned(),
            ),
            (_, Some(index)) => {
                let texture = &catalog.textures[index as usize];
                (
                    "texture",
                    texture.number,
                    format!(
                        "{}, {} {}",
                        texture_name(texture),
                        texture.size,
                        texture.format
                    ),
                )
            }
            _ => continue,
        };
        let cost = costs.entry(key).or_default();
        let work_ns = upload_ns(record).saturating_add(drawing_ns(record));
        cost.compile_ns = cost.compile_ns.saturating_add(compile_ns(record));
        cost.work_ns = cost.work_ns.saturating_add(work_ns);
        cost.worst = cost
            .worst
            .max((compile_ns(record).saturating_add(work_ns), record.no));
    }
    let total = |cost: &Cost| cost.compile_ns.saturating_add(cost.work_ns);
    let whole = whole_ns(study);
    let mut costs: Vec<_> = costs
        .into_iter()
        .filter(|(_, cost)| total(cost) as f64 > LEAST_SHARE * whole as f64)
        .collect();
    costs.sort_by_key(|((kind, ..), cost)| (*kind, std::cmp::Reverse((total(cost), cost.worst))));
    let shown = costs
        .chunk_by(|one, other| one.0.0 == other.0.0)
        .flat_map(|of_a_kind| of_a_kind.iter().take(top));
    let row = |((kind, number, name), cost): &((&str, u32, String), Cost)| {
        vec![
            (*kind).into(),
            Cell::Id((*number).into()),
            name.as_str().into(),
            Cell::time(Some(total(cost))),
            Cell::ratio(Cell::Share, Some(total(cost)), Some(whole)),
            Cell::time(Some(cost.compile_ns).filter(|time| *time > 0)),
            Cell::time(Some(cost.work_ns).filter(|time| *time > 0)),
            Cell::Id(cost.worst.1),
        ]
    };
    Table {
        rows: shown.map(row).collect(),
        ..Table::new("kind number name total_ns share compile_ns work_ns worst_call")
    }
    .with_places("worst_call", &about.places)
}
