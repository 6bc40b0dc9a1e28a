//! A table as a page's script takes it, with the links of its cells and the meaning of its
//! headings.

use serde::Serialize;

use crate::analysis::table::{Cell, Table, heading};

#[derive(Serialize)]
pub struct Grid {
    pub key: String,
    pub title: String,
    columns: Vec<Column>,
    pub rows: Vec<Row>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Column {
    name: String,
    meaning: &'static str,
    is_text: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    /// Each as it is shown, the number that it sorts by, and its link.
    pub cells: Vec<(String, Option<f64>, Option<String>)>,
    /// Whether it stands for all that have no row of their own.
    is_folded: bool,
}

fn meaning(column: &str) -> &'static str {
    match column {
        "count" => "How many there are of it",
        "total_ns" => "The time of all of them: the GPU's, unless only the CPU's was measured",
        "share" => "Its part of the time in this table",
        "per_call_ns" => "The total over the count",
        "pixels" => "Samples that passed the depth and stencil tests",
        "per_pixel_ns" => "The time of its draws over their pixels",
        "worst_call" => "The number of its costliest call",
        "worst_ns" => "The time of that call",
        "cpu_ns" => "Time within its calls on the CPU, without waiting and compiling",
        "wait_ns" => "Time that its calls waited for earlier work",
        "compile_ns" => "Time that the driver compiled shaders within its calls",
        "overdraw" => "Pixels drawn for each pixel of the target",
        "clear_ns" | "draw_ns" | "resolve_ns" => {
            "The part of the total that is clears, draws, or resolves and blits"
        }
        "inclusive_ns" | "inclusive_share" => "With the groups inside it",
        "source" => "The place in the program's code that made the call",
        "usual_ns" => "The median of the frames around it",
        "cause" => "The kind of time that grew most",
        "saved" => "The part of the frame's time that the change took away in a replay",
        "margin" | "margin_ns" => "Half the width of the 95% interval",
        "pixels_changed" => "The part of the picture that differs",
        "beyond_tolerance" => "The part that differs by more than is allowed",
        "largest_change" => "In any channel, out of 255",
        "of_frame" => "The change as a part of the frame before",
        "sure" => "Whether the change is larger than its margin",
        "live_bytes" => "What it holds at the end",
        "peak_bytes" => "The most that it held",
        "growth_bytes_per_frame" => "Over the steady frames",
        _ => "",
    }
}

fn link(column: &str, cell: &Cell) -> Option<String> {
    match (column, cell) {
        ("call" | "worst_call", Cell::Id(call)) => Some(format!("#call={call}")),
        ("frame", Cell::Id(frame)) => Some(format!("#frame={frame}")),
        _ => None,
    }
}

impl Grid {
    /// The first column must name the row. Frames and calls become links.
    pub fn new(key: impl Into<String>, title: impl Into<String>, table: Table) -> Self {
        let table = table.compact();
        let column = |(index, name): (usize, &String)| Column {
            // A table may have one figure both as a time and as a share.
            name: heading(name)
                + if table.position(&format!("{name}_ns")).is_some() {
                    " %"
                } else {
                    ""
                },
            meaning: meaning(name),
            is_text: table.is_text(index),
        };
        let row = |row: &Vec<Cell>| Row {
            cells: row
                .iter()
                .zip(&table.columns)
                .map(|(cell, column)| (cell.to_string(), cell.number(), link(column, cell)))
                .collect(),
            is_folded: matches!(&row[0], Cell::Text(name) if name.starts_with('(') && name.ends_with(" others)")),
        };
        Self {
            key: key.into(),
            title: title.into(),
            columns: table.columns.iter().enumerate().map(column).collect(),
            rows: table.rows.iter().map(row).collect(),
        }
    }

    /// For a page that has no frames or calls to go to.
    pub fn without_links(mut self) -> Self {
        self.rows
            .iter_mut()
            .flat_map(|row| &mut row.cells)
            .for_each(|cell| cell.2 = None);
        self
    }

    /// Makes each row's name a link.
    pub fn with_links(mut self, links: impl IntoIterator<Item = Option<String>>) -> Self {
        for (row, link) in self
            .rows
            .iter_mut()
            .zip(links)
            .filter(|(row, _)| !row.is_folded)
        {
            row.cells[0].2 = link;
        }
        self
    }
}
