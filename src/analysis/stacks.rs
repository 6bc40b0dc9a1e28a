//! Time by stack, for flame graphs.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Study;

/// Each stack from its outermost name, with the time of the calls at its end. They are the
/// program's own if the trace has backtraces, and else debug groups, passes and programs.
pub fn stacks(study: &Study, frames: Range<usize>) -> BTreeMap<Vec<String>, u64> {
    let catalog = &study.profile.catalog;
    let places = &study.profile.about.places;
    let mut times = BTreeMap::new();
    for pass in study.passes[frames].iter().flatten() {
        for (record, time) in pass
            .records
            .iter()
            .filter_map(|record| Some((record, study.cost(record)?)))
        {
            let key = match places.is_empty() {
                true => (
                    None,
                    record.subject().group,
                    pass.identity.as_str(),
                    study.program_name(record),
                ),
                false => (places.stack_index(record.no), None, "", ""),
            };
            let (total, _) = times
                .entry((key, record.name()))
                .or_insert((0_u64, record.no));
            *total = total.saturating_add(time);
        }
    }
    let mut stacks = BTreeMap::<_, u64>::new();
    for (((_, group, pass, program), function), (time, call)) in times {
        let mut names: Vec<String> = places
            .stack(call)
            .iter()
            .rev()
            .map(|place| places.name(*place))
            .collect();
        names.extend(
            catalog
                .group_path(group)
                .into_iter()
                .map(|index| catalog.groups[index as usize].name.clone()),
        );
        names.extend(
            [pass, program, function]
                .into_iter()
                .filter(|name| !name.is_empty())
                .map(String::from),
        );
        let total = stacks.entry(names).or_default();
        *total = total.saturating_add(time);
    }
    stacks
}
