//! Memory by object, and loading.

use serde_json::Value;

use crate::run::Trace;
use crate::script::Script;

fn with_frames(setup: &str, frame: impl Fn(u32) -> String) -> Trace {
    let mut script = Script::glx().with_square();
    script.add(setup);
    for index in 0..9 {
        script.add(frame(index));
        script.rectangle(4, 4);
        script.swap();
    }
    script.save()
}

fn rows(trace: &Trace) -> Vec<Value> {
    trace.run("summary --by resource --format json").json()["rows"]
        .as_array()
        .unwrap()
        .clone()
}

#[test]
fn sizes_are_exact_for_layers_levels_and_samples() {
    const PIXELS: &str = "0, GL_RGBA, GL_UNSIGNED_BYTE, NULL";
    let cases = [
        (
            "GL_TEXTURE_2D",
            format!(
                "glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 5, 3, {PIXELS})  \
                 glGenerateMipmap(GL_TEXTURE_2D)"
            ),
            4 * (15 + 2 + 1),
        ),
        (
            "GL_TEXTURE_2D",
            format!(
                "glTexImage2D(GL_TEXTURE_2D, 0, GL_RG16F, 8, 8, {PIXELS})  \
                 glTexImage2D(GL_TEXTURE_2D, 1, GL_RG16F, 4, 4, {PIXELS})"
            ),
            4 * 80,
        ),
        (
            "GL_TEXTURE_2D",
            format!(
                "glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAX_LEVEL, 1)  \
                 glTexImage2D(GL_TEXTURE_2D, 0, GL_R8, 8, 8, {PIXELS})  \
                 glGenerateMipmap(GL_TEXTURE_2D)"
            ),
            80,
        ),
        (
            "GL_TEXTURE_2D",
            "glTexStorage2D(GL_TEXTURE_2D, 4, GL_COMPRESSED_RED_RGTC1, 8, 8)".into(),
            8 * (4 + 1 + 1 + 1),
        ),
        (
            "GL_TEXTURE_CUBE_MAP",
            "glTexStorage2D(GL_TEXTURE_CUBE_MAP, 2, GL_RGBA16F, 4, 4)".into(),
            6 * 8 * 20,
        ),
        (
            "GL_TEXTURE_2D_ARRAY",
            "glTexStorage3D(GL_TEXTURE_2D_ARRAY, 3, GL_R8, 4, 4, 5)".into(),
            5 * 21,
        ),
        (
            "GL_TEXTURE_3D",
            "glTexStorage3D(GL_TEXTURE_3D, 3, GL_R8, 4, 4, 4)".into(),
            64 + 8 + 1,
        ),
        (
            "GL_TEXTURE_1D_ARRAY",
            "glTexStorage2D(GL_TEXTURE_1D_ARRAY, 3, GL_R8, 4, 3)".into(),
            3 * 7,
        ),
        (
            "GL_TEXTURE_2D_MULTISAMPLE",
            "glTexImage2DMultisample(GL_TEXTURE_2D_MULTISAMPLE, 4, GL_RGBA8, 8, 8, 1)".into(),
            1024,
        ),
    ];
    let mut setup: String = cases
        .iter()
        .zip(1..)
        .map(|((target, calls, _), name)| format!("glBindTexture({target}, {name}) {calls} "))
        .collect();
    setup += "glBindRenderbuffer(GL_RENDERBUFFER, 1)  \
        glRenderbufferStorageMultisample(GL_RENDERBUFFER, 4, GL_DEPTH24_STENCIL8, 3, 3)";
    let rows = rows(&with_frames(&setup, |_| String::new()));
    let bytes = |name: &str| {
        rows.iter().find(|row| row["name"] == name).unwrap()["live_bytes"]
            .as_u64()
            .unwrap()
    };
    for ((_, calls, expected), name) in cases.iter().zip(1..) {
        assert_eq!(bytes(&format!("texture {name}")), *expected, "{calls}");
    }
    assert_eq!([bytes("renderbuffer 1"), bytes("buffer 5")], [144, 32]);
}

fn buffer(name: u32, bytes: u32) -> String {
    format!(
        "glCreateBuffers(1, [{name}])  glNamedBufferData({name}, {bytes}, NULL, GL_STREAM_DRAW)"
    )
}

#[test]
fn only_what_is_never_deleted_grows() {
    let other_context =
        "glXCreateNewContext(*1, *2, 0, NULL, 1) = *0x51  glXMakeCurrent(*1, 8, *0x51) = 1";
    let frames: [(&dyn Fn(u32) -> String, _, _); 4] = [
        (&|frame| buffer(100 + frame, 1000), [9032, 9032, 1000], true),
        (
            &|_| format!("{} glDeleteBuffers(1, [100])", buffer(100, 1000)),
            [32, 1032, 0],
            false,
        ),
        // A ring of three.
        (
            &|frame| {
                format!(
                    "glDeleteBuffers(1, [{}]) {}",
                    100 + frame % 3,
                    buffer(100 + frame % 3, 1000)
                )
            },
            [3032, 3032, 250],
            false,
        ),
        (
            &|_| {
                format!(
                    "{other_context} {} glXDestroyContext(*1, *0x51)  \
                     glXMakeCurrent(*1, 7, *0x50) = 1",
                    buffer(100, 1000)
                )
            },
            [32, 1032, 0],
            false,
        ),
    ];
    for (frame, figures, leaks) in frames {
        let trace = with_frames("", frame);
        let summary = trace.run("summary --format json");
        let found = ["live_bytes", "peak_bytes", "growth_bytes_per_frame"]
            .map(|key| summary.json()["memory"][key].as_f64().unwrap());
        assert_eq!(
            (found, summary.text.contains("never deleted")),
            (figures.map(f64::from), leaks),
            "{}",
            frame(0)
        );
        assert_eq!(
            rows(&trace)
                .iter()
                .map(|row| row["growth_bytes_per_frame"].as_f64().unwrap())
                .sum::<f64>(),
            found[2]
        );
    }
}

#[test]
fn what_is_made_and_never_used_is_found() {
    let spare_program =
        "glCreateProgram() = 40  glAttachShader(40, 12)  glAttachShader(40, 13)  glLinkProgram(40)";
    let texture = "glBindTexture(GL_TEXTURE_2D, 3)  \
        glTexStorage2D(GL_TEXTURE_2D, 2, GL_RGBA8, 256, 256)  glGenerateMipmap(GL_TEXTURE_2D)";
    let idle = with_frames(
        &format!("{spare_program} {texture} glBindTexture(GL_TEXTURE_2D, 0)"),
        |_| String::new(),
    );
    idle.run("summary")
        .prints("makes and never uses: 1, with 320 KiB")
        .prints("links and never uses: 1");
    assert!(!idle.run("summary --frames 0-4").text.contains("never uses"));
    let used = with_frames(
        &format!(
            "{spare_program} {texture} glUseProgram(40)  glDrawArrays(GL_POINTS, 0, 1)  \
             glUseProgram(11)"
        ),
        |_| String::new(),
    );
    assert!(!used.run("summary").text.contains("never uses"));
}

#[test]
fn loading_has_its_own_account_and_its_own_ranks() {
    let saved = Trace::new(&Trace::sample("harbour").run("profile --format json").bytes);
    let summary = saved.run("summary --format json").json();
    assert!(summary["loading"]["compile_ns"].as_f64() > Some(0.0));
    assert!(
        summary["loading_costs"]
            .as_array()
            .unwrap()
            .iter()
            .any(|row| row["name"] == "water" && row["compile_ns"].as_f64() > Some(0.0))
    );
    let loading = summary["frame_time"]["loading_frames"].as_u64().unwrap();
    for (phase, title, frames) in [
        ("all", "loading included", 30),
        ("loading", "loading frame", loading),
        ("steady", "steady frames", 30 - loading),
    ] {
        let draws = 8 * frames;
        let text = saved
            .run(&format!("summary --by function --phase {phase}"))
            .prints(title)
            .text
            .clone();
        assert!(
            text.lines().any(|line| line
                .split_whitespace()
                .take(2)
                .eq(["glDrawArrays", &draws.to_string()])),
            "{text}"
        );
    }
}

#[test]
fn a_recording_that_only_loads_has_no_steady_frames() {
    let mut script = Script::glx().with_square();
    for _ in 0..4 {
        script.add(
            "glCompileShader(12)  glTexImage2D(GL_TEXTURE_2D, 0, GL_R8, 4, 4, 0, GL_RED, \
             GL_UNSIGNED_BYTE, zeros[16])",
        );
        script.swap();
    }
    let trace = script.save();
    let summary = trace.run("summary --format json").json();
    assert_eq!(
        (
            &summary["frame_time"]["steady_frames"],
            &summary["frame_time"]["median_ns"]
        ),
        (&0.into(), &Value::Null)
    );
    assert_eq!(summary["checklist"].as_array().unwrap().len(), 0);
    trace.run("report");
}

#[test]
fn a_progress_screen_is_loading_and_what_it_makes_is_no_leak() {
    let trace = with_frames("", |frame| {
        (0..3)
            .map(|part| buffer(100 + 3 * frame + part, 64 * (3 * frame + part + 1)))
            .collect()
    });
    assert!(
        !trace
            .run("summary")
            .prints("no steady frames")
            .text
            .contains("never deleted")
    );
}
