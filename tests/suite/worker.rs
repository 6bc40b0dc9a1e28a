//! Crashes, hangs, signals, pipes and output files.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStderr, Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use rustix::process::{Pid, Signal, kill_process};

use crate::run::{BINARY, Output, Trace, glprof};
use crate::script::Script;

/// Waits until a process has a worker.
fn worker_of(parent: &Child) -> i32 {
    let children = format!("/proc/{0}/task/{0}/children", parent.id());
    std::iter::repeat_with(|| fs::read_to_string(&children).unwrap())
        .find_map(|pids| pids.trim().parse().ok())
        .unwrap()
}

/// Starts a command on a trace that has a warning after six frames, and then loops for hours.
/// Gives it back once it has said that, and so while its first replay is running.
fn started_on_long_trace(line: &str) -> (Trace, Child, BufReader<ChildStderr>) {
    let mut script = Script::glx().with_square();
    for _ in 0..6 {
        script.rectangle(2, 2);
        script.swap();
    }
    script.add("glEnable(0)");
    script.swap();
    script.rectangle(64, 64);
    script.swap();
    let trace = script.save();
    let mut command = Command::new(BINARY);
    command
        .args(line.split(' '))
        .arg("--loop=4000000000")
        .arg(&trace.path)
        .current_dir(trace.folder.path());
    command
        .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut messages = BufReader::new(child.stderr.take().unwrap());
    messages.read_line(&mut String::new()).unwrap();
    (trace, child, messages)
}

fn ended(child: Child, mut messages: impl Read) -> Output {
    let output = child.wait_with_output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    Output {
        code: output.status.code(),
        bytes: Vec::new(),
        text,
        messages: std::io::read_to_string(&mut messages).unwrap(),
    }
}

#[test]
fn an_interrupt_in_the_first_replay_keeps_its_frames_and_says_what_they_are() {
    let (_trace, child, messages) = started_on_long_trace("summary --format json");
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let output = ended(child, messages);
    assert_eq!(
        output.says("interrupted").says("the survey's").code,
        Some(1)
    );
    let frame_time = &output.json()["frame_time"];
    assert!(frame_time["steady_frames"].as_u64() >= Some(5) && frame_time["gpu_busy"].is_null());
}

#[test]
fn an_interrupted_report_still_names_its_calls() {
    let (trace, child, messages) = started_on_long_trace("report -o page.html");
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!(ended(child, messages).says("interrupted").code, Some(1));
    let page = fs::read_to_string(trace.folder.path().join("page.html")).unwrap();
    let gzipped = regex::Regex::new("H4sI[A-Za-z0-9+/=]+").unwrap();
    let data = gzipped.find_iter(&page).find_map(|packed| {
        let bytes = BASE64_STANDARD.decode(packed.as_str()).unwrap();
        serde_json::from_reader::<_, serde_json::Value>(GzDecoder::new(&bytes[..])).ok()
    });
    let names = data.unwrap()["calls"]["function_names"].to_string();
    assert!(names.contains("glXSwapBuffers"), "{names}");
}

#[test]
fn what_a_stopped_run_has_measured_goes_beside_a_whole_file() {
    for signal in [Signal::HUP, Signal::TERM] {
        let (trace, child, messages) = started_on_long_trace("profile --format json -o saved.json");
        let path = |name| trace.folder.path().join(name);
        fs::write(path("saved.json"), "whole").unwrap();
        let worker = fs::read_link(format!("/proc/{}/exe", worker_of(&child))).unwrap();
        assert!(
            worker.ends_with("script"),
            "it does not have the recorded program's name: {worker:?}"
        );
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(
            ended(child, messages).says("saved.json.partial").code,
            Some(1)
        );
        assert_eq!(fs::read_to_string(path("saved.json")).unwrap(), "whole");
        assert!(
            glprof::profile::Profile::from_json(&fs::read(path("saved.json.partial")).unwrap())
                .unwrap()
                .frames
                .len()
                >= 6
        );
        assert_eq!(fs::read_dir(&trace.folder).unwrap().count(), 3);
    }
}

#[test]
fn a_crash_of_the_first_replay_fails_the_run_and_keeps_the_sound_frames() {
    let (_trace, child, messages) = started_on_long_trace("profile");
    kill_process(Pid::from_raw(worker_of(&child)).unwrap(), Signal::KILL).unwrap();
    let output = ended(child, messages);
    assert_eq!(output.says("the replay crashed").code, Some(1));
    assert!(output.frames() >= 6);
}

#[test]
fn a_trace_that_changes_between_replays_fails_the_run() {
    let (trace, child, messages) = started_on_long_trace("profile");
    fs::File::options()
        .write(true)
        .open(&trace.path)
        .unwrap()
        .set_modified(std::time::UNIX_EPOCH)
        .unwrap();
    kill_process(Pid::from_raw(worker_of(&child)).unwrap(), Signal::KILL).unwrap();
    assert_eq!(
        ended(child, messages).says("the file has changed").code,
        Some(1)
    );
}

/// Starts an endless profile, and once it streams sends a signal to its worker or to itself.
fn disturbed(signal: Signal, to_worker: bool, options: &[&str]) -> (Option<i32>, String, String) {
    let trace = Trace::sample("ribbons");
    let mut command = Command::new(BINARY);
    command
        .args(["profile", "--loop"])
        .args(options)
        .arg(&trace.path)
        .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut out = BufReader::new(child.stdout.take().unwrap());
    let mut text = String::new();
    out.read_line(&mut text).unwrap();
    let target = if to_worker {
        worker_of(&child)
    } else {
        child.id() as i32
    };
    kill_process(Pid::from_raw(target).unwrap(), signal).unwrap();
    out.read_to_string(&mut text).unwrap();
    let output = child.wait_with_output().unwrap();
    (
        output.status.code(),
        text,
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[test]
fn a_crash_or_an_interrupt_names_the_call_and_keeps_whole_frames() {
    for (signal, to_worker, message) in [
        (Signal::ABORT, true, "the replay crashed at call "),
        (Signal::INT, false, "interrupted at call "),
    ] {
        let (code, text, messages) = disturbed(signal, to_worker, &[]);
        assert!(code == Some(1) && messages.contains(message), "{messages}");
        assert!(
            text.matches("frame end").count() > 8
                && text.lines().last().unwrap().starts_with("frame end")
        );
    }
}

#[test]
fn a_hang_is_ended_and_named() {
    let mut script = Script::glx().with_square();
    let sound = script.rectangle(2, 2);
    script.swap();
    crate::profiling::costly(&mut script);
    let endless = script.add(
        "glUniform4f(40, 0.0, 0.0, 64.0, 64.0)  \
            glDrawArraysInstanced(GL_TRIANGLE_STRIP, 0, 4, 2000000000)",
    );
    let output = script.save().attempt("profile --timeout 2 --timing finish");
    assert_eq!(
        output
            .says(&format!(
                "the driver hung at call {endless}, glDrawArraysInstanced"
            ))
            .code,
        Some(1)
    );
    assert_eq!(output.pixels(sound), 4);
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let trace = Trace::sample("ribbons");
    for line in ["profile --loop", "dump -v"] {
        let script = format!(
            "set -o pipefail; '{BINARY}' {line} '{}' | head -c 1",
            trace.path.display()
        );
        let output = Command::new("bash")
            .args(["-c", &script])
            .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"))
            .output()
            .unwrap();
        assert_eq!(
            (
                output.status.code(),
                String::from_utf8_lossy(&output.stderr).as_ref()
            ),
            (Some(0), "")
        );
    }
}

#[test]
fn a_piped_gles_trace_is_counted_as_a_file_is() {
    let trace = Trace::sample("ripples");
    let piped: Output = glprof()
        .args(["profile", "--measure", "pixels", "-"])
        .write_stdin(fs::read(&trace.path).unwrap())
        .into();
    assert_eq!(
        piped.rows("call"),
        trace.clean("profile --measure pixels").rows("call")
    );
    piped.prints(&format!(" {} ", 320 * 320));
}

#[test]
fn an_output_file_is_replaced_whole_or_not_at_all() {
    let good = Trace::sample("ribbons");
    let bad = Trace::new(b"at");
    for trace in [&good, &bad] {
        fs::write(trace.folder.path().join("out"), "old").unwrap();
        trace.attempt("profile -o out");
        assert_eq!(fs::read_dir(trace.folder.path()).unwrap().count(), 2);
    }
    assert_eq!(
        fs::read_to_string(bad.folder.path().join("out")).unwrap(),
        "old"
    );
    assert_eq!(
        fs::read_to_string(good.folder.path().join("out"))
            .unwrap()
            .matches("\nframe end")
            .count(),
        8
    );
    assert_eq!(
        good.attempt("profile -o test.trace")
            .says("would replace an input")
            .code,
        Some(2)
    );
}

#[test]
fn a_missing_driver_is_met_with_the_packages_to_install() {
    let trace = Trace::sample("ribbons");
    let output: Output = trace
        .command("profile")
        .env(
            "__EGL_VENDOR_LIBRARY_FILENAMES",
            trace.folder.path().join("none"),
        )
        .into();
    assert_eq!(output.says("apt-get install libegl1").code, Some(1));
    trace.attempt("profile --device 99").says("no EGL device");
    assert_eq!(trace.clean("profile --device surfaceless").frames(), 8);
    Output::from(glprof().arg("devices"))
        .prints("timing")
        .prints("fragment_invocations");
    let chosen = Output::from(glprof().args(["devices", "--device", "surfaceless"]));
    assert!(
        chosen.text.starts_with("surfaceless: platform: ")
            && chosen.text.matches("timing").count() == 1
    );
}
