//! The options that glretrace's consumers pass, through a link of that name.

use std::os::unix::fs::symlink;

use assert_cmd::Command;

use crate::run::{BINARY, Output, Trace, glprof};
use crate::script::Script;

fn three_frames() -> (Trace, [u64; 3]) {
    let mut script = Script::glx().with_square();
    let draws = [2, 3, 4].map(|side| (script.rectangle(side, side), script.swap()).0);
    let trace = script.save();
    symlink(BINARY, trace.folder.path().join("eglretrace")).unwrap();
    (trace, draws)
}

fn retrace(trace: &Trace, options: &[&str]) -> Output {
    let mut command = Command::new(trace.folder.path().join("eglretrace"));
    command
        .current_dir(trace.folder.path())
        .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"))
        .args(options)
        .arg(&trace.path)
        .into()
}

#[test]
fn metrics_come_as_tables_with_a_row_for_what_follows_the_last_swap() {
    let (trace, draws) = three_frames();
    let frames = retrace(
        &trace,
        &[
            "--headless",
            "--benchmark",
            "--singlethread",
            "--loop=2",
            "--pframes",
            "opengl:GPU Duration",
        ],
    );
    assert_eq!(
        frames
            .prints("#\tGPU Duration\n")
            .prints("\n\nRendered 5 frames in ")
            .text
            .matches("\nframe\t")
            .count(),
        6
    );
    retrace(
        &trace,
        &[
            "--pframes",
            "opengl:[1,2]",
            "--pdrawcalls",
            "opengl:Pixels \
        Drawn;GL_ARB_pipeline_statistics_query:vertices",
        ],
    )
    .prints(
        "#\tPixels Drawn\nframe\t4\nframe\t9\nframe\t16\nframe\t0\n\n#\tcall \
            no\tprogram\tname\tPixels Drawn\tvertices\n",
    )
    .prints(&format!(
        "call\t{}\t11\tglDrawArrays\t9\t4\nframe_end\n",
        draws[1]
    ));
    retrace(&trace, &["--pcalls", "opengl:CPU Duration"]).prints("\tglUniform4f\t");
    retrace(&trace, &["--list-metrics"]).prints("Metric #2: Pixels Drawn (type: CNT_TYPE_GENERIC");
    assert_eq!(
        retrace(
            &trace,
            &["--gen-passes", "--pframes", "opengl:GPU Duration"]
        )
        .text,
        "1\n"
    );
    assert_eq!(
        retrace(&trace, &["--pframe-times"])
            .text
            .matches("frame_end\nrendering_finished ")
            .count(),
        3
    );
    assert!(
        retrace(&trace, &["--pmem"])
            .rows("call")
            .iter()
            .all(|row| row[7].parse::<u64>().unwrap() > 1 << 20)
    );
}

#[test]
fn snapshots_are_named_and_chosen_as_glretrace_does() {
    let (trace, draws) = three_frames();
    let wrote = |options: &[&str]| retrace(&trace, options).rows("Wrote").concat().join(" ");
    assert_eq!(
        wrote(&[
            "--snapshot-prefix=a",
            "--call-nos=false",
            "--snapshot-interval=2",
            "--loop=2",
            "-t"
        ]),
        "a0000000000.png a0000000002.png a0000000004.png"
    );
    let call = draws[0].to_string();
    assert_eq!(
        wrote(&["-m", "-S", &call]),
        ["-s", "-z", "-mrt0"]
            .map(|suffix| format!("{:010}{suffix}.png", draws[0]))
            .join(" ")
    );
    let file = std::fs::read(trace.folder.path().join("a0000000000.png")).unwrap();
    assert_eq!(
        png::Decoder::new(std::io::Cursor::new(file))
            .read_info()
            .unwrap()
            .info()
            .color_type,
        png::ColorType::Rgb
    );
    assert!(
        retrace(&trace, &["-s", "-", "-S", &call])
            .bytes
            .starts_with(format!("P6\n#{call}\n64 64\n255\n").as_bytes())
    );
    assert_eq!(
        retrace(&trace, &["-s", "-", "--snapshot-format=RGB"])
            .bytes
            .len(),
        3 * 64 * 64 * 3
    );
    assert_eq!(
        retrace(&trace, &["-s", "-", "--ignore-calls", &format!("{call},")])
            .image()
            .green(),
        0
    );

    let mut script = Script::glx();
    script.target(3, 16);
    let bound = script.swap().to_string();
    let width = |options: &str| {
        script
            .save()
            .clean(&format!("replay -s - -S {bound} {options}"))
            .image()
            .width
    };
    assert_eq!((width(""), width("--snapshot-force-backbuffer")), (16, 64));
}

#[test]
fn replaying_options_take_effect_and_the_rest_are_refused_by_name() {
    let (trace, draws) = three_frames();
    retrace(
        &trace,
        &[
            "-v",
            "-d",
            "--db",
            "--sb",
            "--markers",
            "--watchdog",
            "--no-context-check",
        ],
    )
    .prints(&format!("\n{} @0 glDrawArrays(", draws[2]));
    let paced = retrace(
        &trace,
        &["--min-frame-duration=30000", "--per-frame-delay=20000"],
    );
    assert!(paced.rows("Rendered")[0][3].parse::<f64>().unwrap() >= 0.1);
    retrace(&trace, &["--core"]).says("glVertexAttribPointer: GL_INVALID_OPERATION");
    for option in [
        "--dump-state=3",
        "--wait",
        "--fullscreen",
        "--driver=hw",
        "--msaa-no-resolve",
    ] {
        assert_eq!(
            retrace(&trace, &[option])
                .says(option.split('=').next().unwrap())
                .code,
            Some(2)
        );
    }

    let mut script = Script::glx().with_square();
    script.calls[1].result = 0.into();
    script.add("glBeginQuery(GL_SAMPLES_PASSED, 1)");
    script.rectangle(3, 3);
    script.add("glEndQuery(GL_SAMPLES_PASSED)  glGetQueryObjectuiv(1, GL_QUERY_RESULT, [11])");
    let trace = script.save();
    assert_eq!(trace.attempt("replay").code, Some(1));
    trace
        .run("replay --ignore-retvals --query-handling check")
        .says("gave 11 when recorded, and here gives 9");
    trace.clean("replay --ignore-retvals --query-tolerance 2");
    assert!(
        !trace
            .clean("replay --ignore-retvals --query-handling skip --pgpu")
            .text
            .contains("glGetQueryObject")
    );
}

#[test]
fn every_command_has_examples_a_man_page_and_completions() {
    let folder = tempfile::TempDir::new().unwrap();
    glprof()
        .args(["man", "-o"])
        .arg(folder.path())
        .assert()
        .success();
    let completions = Output::from(glprof().args(["completions", "bash"]));
    for command in [
        "summary", "compare", "explain", "report", "profile", "replay", "trim", "simplify", "dump",
        "info", "devices",
    ] {
        Output::from(glprof().args([command, "--help"])).prints(&format!("\n  glprof {command}"));
        completions.prints(command);
        assert!(folder.path().join(format!("glprof-{command}.1")).exists());
    }
}
