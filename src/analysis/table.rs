//! Answers as tables of typed cells, which `output` renders in any format.

use std::fmt;

use serde::Serialize;

use crate::profile::Places;

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Cell {
    /// Not measured, or it does not apply.
    Missing,
    Text(String),
    /// A call's, a frame's or a program's number.
    Id(u64),
    Count(u64),
    Number(f64),
    Bytes(u64),
    ByteChange(f64),
    /// Nanoseconds.
    Time(f64),
    /// A difference in nanoseconds.
    TimeChange(f64),
    /// A fraction.
    Share(f64),
    ShareChange(f64),
    Flag(bool),
}

#[derive(Debug, Clone, Default)]
pub struct Table {
    /// In snake case, with `_ns` on times.
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Debug, Clone)]
pub enum Body {
    /// Sentences for people, and the figures in them for programs.
    Facts {
        lines: Vec<String>,
        values: Vec<(&'static str, Cell)>,
    },
    Table(Table),
    Code(String),
}

#[derive(Debug, Clone)]
pub struct Section {
    pub key: String,
    pub title: String,
    pub body: Body,
}

impl Section {
    /// Its sentences, if it has facts.
    pub fn lines(&self) -> &[String] {
        if let Body::Facts { lines, .. } = &self.body {
            lines
        } else {
            &[]
        }
    }

    pub fn fact(&self, key: &str) -> Cell {
        let Body::Facts { values, .. } = &self.body else {
            return Cell::Missing;
        };
        values
            .iter()
            .find(|value| value.0 == key)
            .map_or(Cell::Missing, |value| value.1.clone())
    }

    pub fn into_table(self) -> Option<Table> {
        if let Body::Table(table) = self.body {
            Some(table)
        } else {
            None
        }
    }

    pub fn table(key: &str, title: impl Into<String>, table: Table) -> Self {
        Self {
            key: key.into(),
            title: title.into(),
            body: Body::Table(table),
        }
    }

    pub fn facts(
        key: &str,
        title: impl Into<String>,
        lines: Vec<String>,
        values: Vec<(&'static str, Cell)>,
    ) -> Self {
        Self {
            key: key.into(),
            title: title.into(),
            body: Body::Facts { lines, values },
        }
    }
}

impl Table {
    pub fn new(columns: &str) -> Self {
        Self {
            columns: columns.split_whitespace().map(String::from).collect(),
            rows: Vec::new(),
        }
    }

    pub fn position(&self, column: &str) -> Option<usize> {
        self.columns.iter().position(|name| name == column)
    }

    pub fn is_text(&self, column: usize) -> bool {
        self.rows
            .iter()
            .any(|row| matches!(row[column], Cell::Text(_)))
    }

    /// Keeps these columns, in this order.
    pub fn select(self, columns: &str) -> Self {
        let mut chosen = Self::new(columns);
        let places: Vec<_> = chosen
            .columns
            .iter()
            .map(|name| self.position(name))
            .collect();
        chosen.rows = self
            .rows
            .iter()
            .map(|row| {
                places
                    .iter()
                    .map(|place| place.map_or(Cell::Missing, |place| row[place].clone()))
                    .collect()
            })
            .collect();
        chosen
    }

    /// Adds a column `source` with the place of the call in another, if the trace has backtraces.
    pub fn with_places(mut self, calls: &str, places: &Places) -> Self {
        if let Some(column) = self.position(calls).filter(|_| !places.is_empty()) {
            self.columns.push("source".into());
            for row in &mut self.rows {
                let place = if let Cell::Id(call) = row[column] {
                    places.of(call)
                } else {
                    None
                };
                row.push(place.into());
            }
        }
        self
    }

    /// Drops the columns that have nothing in them.
    pub fn compact(mut self) -> Self {
        for column in (0..self.columns.len()).rev() {
            if !self.rows.is_empty() && self.rows.iter().all(|row| row[column] == Cell::Missing) {
                self.columns.remove(column);
                self.rows
                    .iter_mut()
                    .for_each(|row| drop(row.remove(column)));
            }
        }
        self
    }
}

pub fn heading(column: &str) -> String {
    column.trim_end_matches("_ns").replace('_', " ")
}

impl Cell {
    pub fn time(nanoseconds: Option<u64>) -> Self {
        nanoseconds.map_or(Self::Missing, |time| Self::Time(time as f64))
    }

    pub fn count(count: Option<u64>) -> Self {
        count.map_or(Self::Missing, Self::Count)
    }

    /// Missing for an interval without bounds, or a division by zero.
    pub fn finite(kind: fn(f64) -> Self, value: f64) -> Self {
        if value.is_finite() {
            kind(value)
        } else {
            Self::Missing
        }
    }

    /// A quotient, if both are known and there is something to divide by.
    pub fn ratio(kind: fn(f64) -> Self, above: Option<u64>, below: Option<u64>) -> Self {
        above
            .zip(below.filter(|below| *below > 0))
            .map_or(Self::Missing, |(above, below)| {
                kind(above as f64 / below as f64)
            })
    }

    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Missing | Self::Text(_) | Self::Flag(_) => None,
            Self::Id(number) | Self::Count(number) | Self::Bytes(number) => Some(number as f64),
            Self::ByteChange(value)
            | Self::Number(value)
            | Self::Time(value)
            | Self::TimeChange(value)
            | Self::Share(value)
            | Self::ShareChange(value) => Some(value),
        }
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl<T: Into<Self>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Missing, Into::into)
    }
}

/// Three significant digits, in the largest unit that leaves a whole part.
fn scaled(
    formatter: &mut fmt::Formatter,
    mut value: f64,
    step: f64,
    units: &[&str],
) -> fmt::Result {
    let mut unit = 0;
    while value.abs() >= 999.5 && unit + 1 < units.len() {
        value /= step;
        unit += 1;
    }
    let decimals = if value.abs() >= 99.95 || (unit == 0 && value.fract() == 0.0) {
        0
    } else {
        1 + usize::from(value.abs() < 9.995)
    };
    write!(formatter, "{value:.decimals$}{}", units[unit])
}

/// The form for people.
impl fmt::Display for Cell {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        const SIZES: [&str; 4] = [" B", " KiB", " MiB", " GiB"];
        const TIMES: [&str; 4] = [" ns", " µs", " ms", " s"];
        match *self {
            Self::Missing => formatter.write_str("-"),
            Self::Text(ref text) => formatter.write_str(text),
            Self::Id(number) | Self::Count(number @ ..100_000) => write!(formatter, "{number}"),
            Self::Count(count) => {
                scaled(formatter, count as f64, 1000.0, &["", "k", "M", "G", "T"])
            }
            Self::Number(number) => scaled(formatter, number, 1000.0, &["", "k", "M", "G", "T"]),
            Self::Bytes(bytes) => scaled(formatter, bytes as f64, 1024.0, &SIZES),
            Self::ByteChange(change) => formatter
                .write_str(if change > 0.0 { "+" } else { "" })
                .and_then(|()| scaled(formatter, change, 1024.0, &SIZES)),
            Self::Time(time) => scaled(formatter, time, 1000.0, &TIMES),
            Self::TimeChange(change) => formatter
                .write_str(if change < 0.0 { "" } else { "+" })
                .and_then(|()| scaled(formatter, change, 1000.0, &TIMES)),
            Self::Share(share) => write!(formatter, "{:.1}%", 100.0 * share),
            Self::ShareChange(change) => write!(formatter, "{:+.1}%", 100.0 * change),
            Self::Flag(flag) => formatter.write_str(if flag { "yes" } else { "no" }),
        }
    }
}

/// "1 frame", "2 frames".
pub fn counted(count: impl ToString, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
