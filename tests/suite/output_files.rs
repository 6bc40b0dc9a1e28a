//! Output never destroys a file or gives a path away, and text from a trace stays text.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Stdio};

use crate::run::{BINARY, Output, Trace, glprof};
use crate::script::Script;

fn square() -> Script {
    let mut script = Script::glx().with_square();
    script.rectangle(4, 4);
    script.swap();
    script
}

#[test]
fn no_input_can_be_the_output() {
    let trace = square().save();
    let folder = trace.folder.path();
    fs::write(folder.join("new.frag"), "void main() {}").unwrap();
    symlink("test.trace", folder.join("link")).unwrap();
    let before = fs::read(&trace.path).unwrap();
    for line in [
        "info - -o test.trace",
        "info test.trace -o link",
        "summary . -o test.trace",
        "compare . . -o link",
        "explain test.trace --program 11 --replace-shader new.frag -o new.frag",
    ] {
        let mut command = Command::new(BINARY);
        let output = command
            .current_dir(folder)
            .args(line.split(' '))
            .stdin(File::open(&trace.path).unwrap())
            .output()
            .unwrap();
        assert!(
            String::from_utf8_lossy(&output.stderr).contains("would replace an input"),
            "{line}"
        );
        assert_eq!(
            (output.status.code(), fs::read(&trace.path).unwrap()),
            (Some(2), before.clone())
        );
    }
}

#[test]
fn output_goes_through_links_and_descriptors_and_keeps_the_mode() {
    let trace = square().save();
    let path = |name| trace.folder.path().join(name);
    symlink("real", path("link")).unwrap();
    trace.clean("info -o link");
    fs::set_permissions(path("real"), Permissions::from_mode(0o666)).unwrap();
    trace.clean("dump -o link");
    assert!(
        path("link").is_symlink()
            && fs::read_to_string(path("real"))
                .unwrap()
                .contains("glDrawArrays")
    );
    assert_eq!(
        path("real").metadata().unwrap().permissions().mode() & 0o777,
        0o666
    );

    let mut log = File::create(path("log")).unwrap();
    writeln!(log, "first").unwrap();
    Command::new(BINARY)
        .args(["info", "-o", "/dev/stdout"])
        .arg(&trace.path)
        .stdout(log.try_clone().unwrap())
        .status()
        .unwrap();
    writeln!(log, "last").unwrap();
    let log = fs::read_to_string(path("log")).unwrap();
    assert!(
        log.starts_with("first\n{") && log.ends_with("}\nlast\n"),
        "{log}"
    );
}

#[test]
fn a_killed_run_leaves_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(BINARY);
    let mut child = command
        .current_dir(&folder)
        .args(["simplify", "-", "-o", "out"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    // A pipe holds less than this, so the output is open by the time that it has been taken.
    child
        .stdin
        .as_ref()
        .unwrap()
        .write_all(&[0; 1 << 21])
        .unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn files_that_are_meant_to_be_sent_hold_no_paths() {
    let trace = Trace::new(&square().bytes_of("/home/someone/secret/game"));
    for line in [
        "report -o -",
        "profile --format json",
        "profile --format perfetto",
    ] {
        let text = trace.run(line).text;
        let folder = trace.folder.path().file_name().unwrap().to_str().unwrap();
        assert!(
            text.contains("test.trace")
                && !["secret", folder, "/usr/lib"]
                    .iter()
                    .any(|part| text.contains(part)),
            "{line}"
        );
    }
}

#[test]
fn steering_characters_reach_no_output_raw() {
    const STEERING: [char; 6] = [
        '\u{1b}', '\u{7f}', '\u{9b}', '\u{200f}', '\u{202e}', '\u{fffe}',
    ];
    let name = String::from_iter(STEERING);
    let mut script = Script::glx().with_square();
    script.add(format!(
        "glObjectLabel(GL_PROGRAM, 11, -1, `a{name}`)  \
         glPushDebugGroup(GL_DEBUG_SOURCE_APPLICATION, 0, -1, `b{name}`)"
    ));
    script.rectangle(4, 4);
    let trace = Trace::new(&script.bytes_of(&name));
    let saved = Trace::new(&trace.run("profile --format json").bytes);
    let mut outputs = Vec::from(
        [
            "info",
            "dump",
            "profile --format json",
            "profile --format csv",
            "profile --format perfetto",
        ]
        .map(|line| trace.run(line)),
    );
    outputs.extend(
        ["text", "json", "csv", "markdown"]
            .map(|format| saved.run(&format!("summary --format {format}"))),
    );
    assert_eq!(
        outputs[2].json()["catalog"]["programs"][0]["label"],
        format!("a{name}")
    );
    let junit = saved.run("compare test.trace --format junit");
    roxmltree::Document::parse(&junit.text).unwrap();
    for output in outputs.iter().chain([&junit]) {
        assert!(
            !output.text.contains(STEERING) && !output.messages.contains(STEERING),
            "{}",
            output.text
        );
    }
}

#[test]
fn a_replacement_shader_may_be_in_any_encoding() {
    let trace = square().save();
    let source = "void main() { gl_FragColor = vec4(1.0); } // caf\u{e9}\r\n";
    let latin: Vec<u8> = source.chars().map(|letter| letter as u8).collect();
    let wide: Vec<u8> = format!("\u{feff}{source}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for bytes in [latin, wide] {
        fs::write(trace.folder.path().join("new.frag"), bytes).unwrap();
        trace
            .run("explain --program 11 --runs 3 --replace-shader new.frag")
            .prints("of the pixels");
    }
}

#[test]
fn an_option_that_would_do_nothing_is_refused() {
    let trace = square().save();
    let saved = Trace::new(&trace.run("profile --format json").bytes);
    for (input, line) in [
        (&trace, "profile --detail frame --measure gpu,memory"),
        (&trace, "report --trace test.trace"),
        (&trace, "explain --call 1 --frames 0"),
        (&saved, "summary --runs 3"),
        (&saved, "report --size 8x8"),
        (&saved, "compare test.trace --loop=2"),
    ] {
        assert_eq!(
            input.attempt(line).says("does nothing").code,
            Some(2),
            "{line}"
        );
    }
}

#[test]
fn recordings_without_calls_or_frames_say_what_to_try() {
    Output::from(glprof().args(["summary", "-"]).write_stdin("at")).says("--api egl");
    let mut script = Script::glx().with_square();
    script.rectangle(4, 4);
    script.add("glFlush()");
    script.save().run("summary").says("--frame-end");
    assert!(
        !script
            .save()
            .run("summary --frame-end flush")
            .messages
            .contains("--frame-end")
    );
}
