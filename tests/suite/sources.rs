//! From a program to the lines of its code. These need apitrace, a C compiler and GL's headers.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::run::{Output, Trace, glprof};

fn line_of(text: &str) -> usize {
    include_str!("../../traces/src/harbour.c")
        .lines()
        .position(|line| line.contains(text))
        .unwrap()
        + 1
}

#[test]
fn calls_are_named_with_their_places_everywhere() {
    let trace = Trace::sample("harbour");
    let saved = Trace::new(&trace.run("profile --format json").bytes);
    let wrapper = format!("draw_box  harbour.c:{}", line_of("glDrawArrays"));
    let caller = format!("draw_water  harbour.c:{}", line_of("-1, -1, 2, 1.2f"));
    let rows = |by: &str| {
        saved
            .run(&format!("summary --by {by} --format json"))
            .json()["rows"]
            .as_array()
            .unwrap()
            .clone()
    };
    let row = |by, name: &str| {
        rows(by)
            .into_iter()
            .find(|row| row["name"] == name)
            .unwrap()
    };
    assert_eq!(row("source", &wrapper)["count"], 240);
    assert_eq!(
        (
            &row("caller", &format!("└ {caller}"))["count"],
            &row("program", "water")["source"]
        ),
        (&30.into(), &wrapper.clone().into())
    );
    saved
        .run("summary")
        .prints(&format!(
            "draw_clock  harbour.c:{})",
            line_of("glTexImage2D")
        ))
        .prints(" frames, +64.0 KiB in each frame");
    saved
        .run("summary --format folded")
        .prints(&format!(";{caller};{wrapper};glDrawArrays "));
    saved.run("compare test.trace").prints(&wrapper);
    trace.run("explain --program 1 --runs 3").prints(&wrapper);
}

#[test]
fn without_backtraces_stacks_are_groups_passes_and_programs() {
    let saved = Trace::new(
        &Trace::sample("dusk")
            .run("profile --frames 0-2 --format json")
            .bytes,
    );
    let folded = saved
        .run("summary --format folded")
        .prints("scene;clouds;glDrawArrays ")
        .text
        .clone();
    let total: f64 = folded
        .lines()
        .map(|line| line.rsplit_once(' ').unwrap().1.parse::<f64>().unwrap())
        .sum();
    let passes = saved.run("summary --by pass --format json").json();
    assert_eq!(
        total,
        passes["rows"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row["total_ns"].as_f64().unwrap())
            .sum::<f64>()
    );
    saved.attempt("summary --by source").says("glprof record");
}

fn record(folder: &TempDir, line: &str) -> Output {
    // With a display named, a script is first taken for a GLX program.
    glprof()
        .current_dir(folder)
        .env("EGL_PLATFORM", "surfaceless")
        .env("DISPLAY", "none")
        .env_remove("WAYLAND_DISPLAY")
        .args(line.split(' '))
        .into()
}

fn script(folder: &TempDir, name: &str, text: &str) {
    let path = folder.path().join(name);
    fs::write(&path, format!("#!/bin/sh\n{text}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_program_behind_a_launcher_is_recorded_and_no_recording_is_replaced() {
    let folder = TempDir::new().unwrap();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("traces/src/harbour.c");
    let built = Command::new("cc")
        .current_dir(&folder)
        .arg(source)
        .args("-g -o harbour -lEGL -lGL -lm".split(' '))
        .status();
    assert!(built.unwrap().success());
    script(&folder, "start.sh", "cd /; exec \"$OLDPWD/harbour\"");

    record(&folder, "record -- ./start.sh")
        .says("started again for EGL")
        .says("glprof summary start.trace");
    record(&folder, "summary start.trace --by source").prints("draw_box  harbour.c:");
    assert_eq!(
        record(&folder, "record -o start.trace -- ./harbour")
            .says("--force")
            .code,
        Some(2)
    );
    record(&folder, "record --no-backtraces --api egl -- ./start.sh")
        .says("glprof summary start-2.trace");
    record(&folder, "summary start-2.trace --by source").says("no backtraces");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 4);
}

#[test]
fn a_program_that_does_not_draw_is_stopped_and_leaves_no_trace() {
    let folder = TempDir::new().unwrap();
    script(&folder, "idle", "sleep 100000");
    assert_eq!(
        record(&folder, "record --seconds 0.2 -- ./idle")
            .says("drew nothing with OpenGL")
            .code,
        Some(1)
    );
    record(&folder, "record -- ./absent").says("there is no program");
    Output::from(
        glprof()
            .current_dir(&folder)
            .env("PATH", "/nowhere")
            .args(["record", "./idle"]),
    )
    .says("apt-get install apitrace");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}
