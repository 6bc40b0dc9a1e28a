//! CSV, Perfetto's format, and text from a trace in each output.

use std::collections::BTreeMap;
use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::run::Trace;
use crate::script::Script;

fn records(text: &str) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_reader(text.as_bytes())
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

#[test]
fn csv_has_a_row_for_each_call_and_frame() {
    let rows = records(
        &Trace::sample("dusk")
            .clean("profile --frames 1 --format csv --counters vertices")
            .text,
    );
    assert_eq!(rows.len(), 21 + 1);
    let sky = rows
        .iter()
        .find(|row| row["group"] == "scene > sky")
        .unwrap();
    assert_eq!(
        [
            "kind",
            "frame",
            "operation",
            "pixels",
            "vertices",
            "compile_ns"
        ]
        .map(|key| sky[key].as_str()),
        ["call", "1", "draw", "230400", "3", ""]
    );
    assert_eq!(
        (rows[21]["kind"].as_str(), rows[21]["cpu_start_ns"].as_str()),
        ("frame", "0")
    );
}

#[test]
fn perfetto_slices_nest_on_named_tracks() {
    let trace = Trace::sample("dusk")
        .clean("profile --frames 1-2 --format perfetto")
        .json();
    let events = trace["traceEvents"].as_array().unwrap();
    let names = events.iter().filter(|event| event["name"] == "thread_name");
    let tracks: BTreeMap<_, _> = names
        .map(|event| (event["args"]["name"].as_str().unwrap(), &event["tid"]))
        .collect();
    for (name, count) in [
        ("context 0 CPU", 42),
        ("context 0 GPU", 42),
        ("context 0 groups", 10),
        ("frames", 2),
    ] {
        let slices = events
            .iter()
            .filter(|event| event["ph"] == "X" && event["tid"] == *tracks[name]);
        let nanoseconds = |time: &serde_json::Value| (time.as_f64().unwrap() * 1e3).round() as u64;
        let spans: Vec<_> = slices
            .map(|slice| {
                (
                    nanoseconds(&slice["ts"]),
                    nanoseconds(&slice["ts"]) + nanoseconds(&slice["dur"]),
                )
            })
            .collect();
        assert_eq!(spans.len(), count, "{name}");
        assert!(
            spans.iter().all(|one| spans
                .iter()
                .all(|other| !(one.0 < other.0 && other.0 < one.1 && one.1 < other.1))),
            "{name}"
        );
    }
}

#[test]
fn labels_stay_text_everywhere() {
    const LABEL: &str = "=cmd|\"x\",<script>\x1b[2J\n*";
    let mut script = Script::glx().with_square();
    script.add(format!(
        "glObjectLabel(GL_PROGRAM, 11, -1, `{LABEL}`)  \
         glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, `{LABEL}`)"
    ));
    script.rectangle(4, 4);
    let trace = script.save();
    let inert = "'=cmd|\"x\",<script>\\u{1b}[2J\\n*";
    assert!(
        records(&trace.clean("summary --by program --format csv").text)
            .iter()
            .any(|row| row["name"] == inert)
    );
    assert!(
        records(&trace.clean("profile --format csv").text)
            .iter()
            .any(|row| row["group"] == inert)
    );
    trace.clean("summary --by group").prints(&inert[1..]);
    trace
        .clean("summary --by group --format markdown")
        .prints("=cmd\\|\"x\",\\<script\\>");
    assert_eq!(
        trace.clean("summary --by draw --format json").json()["rows"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|row| row["program"] == LABEL)
            .count(),
        1
    );
    trace.run("report");
    let page = fs::read_to_string(trace.folder.path().join("report.html")).unwrap();
    assert!(page.contains("&#60;script&#62;") && !page.contains(",<script>"));
}

#[test]
fn a_reports_command_quotes_the_traces_name() {
    let trace = Trace::sample("dusk");
    let path = trace.folder.path().join("a $(b).trace");
    fs::rename(&trace.path, &path).unwrap();
    let trace = Trace { path, ..trace };
    trace.run("report --frames 0-2");
    let page = fs::read_to_string(trace.folder.path().join("report.html")).unwrap();
    let packed = page
        .split("id=\"data\">")
        .nth(1)
        .unwrap()
        .split('<')
        .next()
        .unwrap();
    let json = BASE64_STANDARD.decode(packed).unwrap();
    let data: serde_json::Value =
        serde_json::from_reader(flate2::read::GzDecoder::new(&json[..])).unwrap();
    assert_eq!(data["trace"], "'a $(b).trace'");
}

#[test]
fn a_trace_with_no_gpu_work_gets_a_report_that_says_so() {
    let mut script = Script::glx();
    script.add("glEnable(GL_BLEND)  glEnable(GL_DITHER)");
    let trace = script.save();
    trace.run("report");
    let page = fs::read_to_string(trace.folder.path().join("report.html")).unwrap();
    assert!(
        page.contains("has no GPU work") && page.contains("glEnable: 2"),
        "{page}"
    );
}
