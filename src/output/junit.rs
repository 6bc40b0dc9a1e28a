//! Comparisons as a JUnit file, which CI systems show as test results.

use askama::Template;

use super::printable;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Passed,
    /// A regression.
    Failure,
    /// The trace did not replay.
    Error,
    /// Its two sides were not measured alike.
    Unlike,
    /// Nothing could be decided.
    Skipped,
}

pub struct Case {
    pub name: String,
    pub seconds: f64,
    pub outcome: Outcome,
    pub message: String,
    /// Already free of control characters, but for its line ends.
    pub details: String,
}

#[derive(Template)]
#[template(
    ext = "xml",
    source = r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="glprof" tests="{{ cases.len() }}" failures="{{ failures }}" errors="{{ errors }}" skipped="{{ skipped }}">
{%- for case in cases %}
  <testcase classname="glprof" name="{{ self::printable(case.name) }}" time="{{ "{:.3}"|format(case.seconds) }}">
    {%- if let Some(element) = case.outcome.element() %}
    <{{ element }} message="{{ self::printable(case.message) }}">{{ self::printable(case.message) }}
{{ case.details }}</{{ element }}>
    {%- endif %}
    <system-out>{{ case.details }}</system-out>
  </testcase>
{%- endfor %}
</testsuite>
"#
)]
struct Suite<'a> {
    cases: &'a [Case],
    failures: usize,
    errors: usize,
    skipped: usize,
}

impl Outcome {
    fn element(self) -> Option<&'static str> {
        match self {
            Self::Passed => None,
            Self::Failure => Some("failure"),
            Self::Error | Self::Unlike => Some("error"),
            Self::Skipped => Some("skipped"),
        }
    }
}

pub fn render(cases: &[Case]) -> String {
    let count = |outcome| cases.iter().filter(|case| case.outcome == outcome).count();
    format!(
        "{}\n",
        Suite {
            cases,
            failures: count(Outcome::Failure),
            errors: count(Outcome::Error) + count(Outcome::Unlike),
            skipped: count(Outcome::Skipped)
        }
    )
}
