//! The page for a trace that replays and has nothing to time.

use askama::Template;

use super::STYLE;
use crate::profile::About;

#[derive(Template)]
#[template(path = "no_work.html", config = "src/output/report/askama.toml")]
struct Page<'a> {
    about: &'a About,
    style: &'static str,
}

pub fn page(about: &About) -> askama::Result<String> {
    Page { about, style: STYLE }.render()
}
