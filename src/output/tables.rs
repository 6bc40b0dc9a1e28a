//! Sections of tables as text, Markdown, CSV or JSON.

use std::fmt::Write;

use comfy_table::{CellAlignment, presets};
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::printable;
use crate::analysis::table::{Body, Cell, Section, Table, heading};

const WIDEST_NAME: usize = 56;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum TableFormat {
    #[default]
    Text,
    Csv,
    Json,
    Markdown,
}

impl TableFormat {
    /// For a command that has more formats than these.
    pub fn named_as(format: impl clap::ValueEnum) -> Option<Self> {
        clap::ValueEnum::from_str(format.to_possible_value()?.get_name(), false).ok()
    }
}

pub fn render(sections: &[Section], format: TableFormat) -> String {
    let each = |render: fn(&Section) -> Option<String>| {
        sections
            .iter()
            .filter_map(render)
            .collect::<Vec<_>>()
            .join("\n")
    };
    match format {
        TableFormat::Text => each(text),
        TableFormat::Markdown => each(markdown),
        TableFormat::Csv => each(csv),
        TableFormat::Json => super::json::pretty(&Json(sections)),
    }
}

fn text(section: &Section) -> Option<String> {
    let body = match &section.body {
        Body::Facts { lines, .. } => lines
            .iter()
            .map(|line| format!("  {}\n", printable(line)))
            .collect(),
        Body::Code(code) => code
            .lines()
            .map(|line| format!("  {}\n", printable(&line.replace('\t', "    "))))
            .collect(),
        Body::Table(table) if table.rows.is_empty() => return None,
        Body::Table(table) if section.key == "checklist" => {
            table.rows.iter().map(|row| finding(row)).collect()
        }
        Body::Table(table) => grid(&table.clone().compact()),
    };
    Some(format!("{}\n{body}", printable(&section.title)))
}

/// Advice is too long for a column.
fn finding(row: &[Cell]) -> String {
    let [_, _, title, calls, advice, spent, when, place] = row else {
        return String::new();
    };
    let optional = |before: &str, cell: &Cell| {
        if *cell == Cell::Missing {
            String::new()
        } else {
            format!("{before}{cell}")
        }
    };
    let line = format!(
        "{title}{}{} (calls {calls}{})",
        optional("; ", spent),
        optional(" ", when),
        optional("; ", place)
    );
    format!("  {}\n      {advice}\n", printable(&line))
}

/// A long name loses its middle, since a hash or a remark at its end may be all that sets it apart.
fn shortened(name: String) -> String {
    let letters: Vec<char> = name.chars().collect();
    if letters.len() <= WIDEST_NAME {
        return name;
    }
    [
        &letters[..WIDEST_NAME / 2],
        &['…'],
        &letters[letters.len() - WIDEST_NAME / 2..],
    ]
    .concat()
    .into_iter()
    .collect()
}

fn grid(table: &Table) -> String {
    let mut grid = comfy_table::Table::new();
    grid.load_style(presets::NOTHING).set_header(
        table
            .columns
            .iter()
            .map(|column| printable(&heading(column)).into_owned()),
    );
    for row in &table.rows {
        grid.add_row(row.iter().zip(&table.columns).map(|(cell, column)| {
            let text = printable(&cell.to_string()).into_owned();
            if matches!(
                column.as_str(),
                "name" | "program" | "pass" | "source" | "subject"
            ) {
                shortened(text)
            } else {
                text
            }
        }));
    }
    for (index, column) in grid.column_iter_mut().enumerate() {
        column
            .set_padding((2, 0))
            .set_cell_alignment(if table.is_text(index) {
                CellAlignment::Left
            } else {
                CellAlignment::Right
            });
    }
    grid.trim_fmt() + "\n"
}

fn escaped(text: &str) -> String {
    let special = |letter: char| "\\`*_[]<>|&~@#$!".contains(letter);
    printable(text)
        .chars()
        .flat_map(|letter| special(letter).then_some('\\').into_iter().chain([letter]))
        .collect()
}

fn markdown(section: &Section) -> Option<String> {
    let mut out = format!("### {}\n\n", escaped(&section.title));
    let mut line = |cells: &mut dyn Iterator<Item = String>| {
        writeln!(out, "| {} |", cells.collect::<Vec<_>>().join(" | "))
    };
    match &section.body {
        Body::Table(table) if table.rows.is_empty() => return None,
        Body::Table(table) => {
            let table = table.clone().compact();
            line(&mut table.columns.iter().map(|column| escaped(&heading(column)))).ok()?;
            line(
                &mut (0..table.columns.len())
                    .map(|column| if table.is_text(column) { "---" } else { "--:" }.into()),
            )
            .ok()?;
            table
                .rows
                .iter()
                .try_for_each(|row| line(&mut row.iter().map(|cell| escaped(&cell.to_string()))))
                .ok()?;
        }
        Body::Facts { lines, .. } => {
            out.extend(lines.iter().map(|line| format!("- {}\n", escaped(line))))
        }
        // An indented block cannot be closed from inside, as a fenced one can.
        Body::Code(code) => out.extend(
            code.lines()
                .map(|line| format!("    {}\n", printable(&line.replace('\t', "    ")))),
        ),
    }
    Some(out)
}

/// Text that a spreadsheet will not take for a formula.
pub fn inert(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{text}")
    } else {
        text.into_owned()
    }
}

fn plain(cell: &Cell) -> String {
    match *cell {
        Cell::Text(ref text) => inert(text),
        Cell::Flag(flag) => flag.to_string(),
        _ => cell
            .number()
            .map(|number| number.to_string())
            .unwrap_or_default(),
    }
}

fn csv(section: &Section) -> Option<String> {
    let rows: Vec<Vec<String>> = match &section.body {
        Body::Table(table) => {
            let header = table.columns.iter().map(|column| inert(column)).collect();
            [header]
                .into_iter()
                .chain(table.rows.iter().map(|row| row.iter().map(plain).collect()))
                .collect()
        }
        Body::Facts { values, .. } => vec![
            values.iter().map(|value| value.0.into()).collect(),
            values.iter().map(|value| plain(&value.1)).collect(),
        ],
        Body::Code(_) => return None,
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    rows.iter()
        .try_for_each(|row| writer.write_record(row))
        .ok()?;
    String::from_utf8(writer.into_inner().ok()?).ok()
}

/// An object of sections by key, in which a table is a list of objects.
struct Json<'a>(&'a [Section]);

struct Row<'a>(&'a [String], &'a [Cell]);

struct Facts<'a>(&'a [(&'static str, Cell)], &'a [String]);

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        for Section { key, body, .. } in self.0 {
            match body {
                Body::Facts { lines, values } => map.serialize_entry(key, &Facts(values, lines))?,
                Body::Table(table) => map.serialize_entry(
                    key,
                    &table
                        .rows
                        .iter()
                        .map(|row| Row(&table.columns, row))
                        .collect::<Vec<_>>(),
                )?,
                Body::Code(code) => map.serialize_entry(key, code)?,
            }
        }
        map.end()
    }
}

impl Serialize for Row<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().zip(self.1))
    }
}

impl Serialize for Facts<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        self.0
            .iter()
            .try_for_each(|(key, cell)| map.serialize_entry(key, cell))?;
        map.serialize_entry("text", self.1)?;
        map.end()
    }
}
