//! Stacks in the folded form that flame-graph tools read: names between semicolons, a space, and
//! nanoseconds.

use std::collections::BTreeMap;

use super::printable;

pub fn render(stacks: &BTreeMap<Vec<String>, u64>) -> String {
    let line = |(names, time): (&Vec<String>, &u64)| {
        // A line that starts with `# ` is a comment to some of them.
        let names: Vec<_> = names
            .iter()
            .map(|name| printable(name).replace(';', ":"))
            .collect();
        format!(
            "{} {time}\n",
            names.join(";").trim_start_matches(['#', ' '])
        )
    };
    stacks.iter().map(line).collect()
}
