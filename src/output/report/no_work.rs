//! The page for a trace that replays and has nothing to time.

use askama::Template;

use super::STYLE;
use crate::profile::About;

#[derive(Template)]
#[template(path = "no_work.html", config = "src/output/report/askama.toml")]
struct Page<'a> {
    title: &'a str,
    about: &'a About,
    style: &'static str,
}

pub fn page(about: &About) -> askama::Result<String> {
    super::packing::render(&Page {
        title: &about.trace.file,
        about,
        style: STYLE,
    })
}
