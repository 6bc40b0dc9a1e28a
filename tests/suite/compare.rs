//! `compare`, and what it takes to get status 0 from it.

use std::fs;

use serde_json::{Value, json};

use crate::answers::edited;
use crate::profiling::costly;
use crate::run::{Output, Trace};
use crate::script::{GREEN, Script, TEXTURED, VERTEX};

fn compare(before: &Trace, after: &Trace, options: &str) -> Output {
    before
        .command(&format!("compare {options}"))
        .arg(&after.path)
        .into()
}

#[test]
fn saved_profiles_get_each_of_the_three_verdicts() {
    let before = taking(10_000_000);
    for (after, code) in [(10_100_000, 0), (10_500_000, 4), (11_000_000, 3)] {
        assert_eq!(
            compare(&before, &taking(after), "--fail-above 5%").code,
            Some(code)
        );
    }
    compare(&before, &taking(11_000_000), "")
        .prints("Slower: +10.0% (95% interval +9.8% to +10.2%)")
        .prints("pictures are the same");
    assert_eq!(compare(&before, &before, "--fail-above 5").code, Some(2));
}

/// Two programs draw in each frame. The second is slow if `regressed`, and then has another number.
fn scene(regressed: bool) -> Script {
    let mut script = Script::glx().with_square();
    match regressed {
        true => costly(&mut script),
        false => script.program(31, VERTEX, &GREEN.replace("1.0, 0.0", "0.5, 0.0")),
    }
    for _ in 0..12 {
        script.add("glUseProgram(11)");
        script.rectangle(64, 64);
        script.add(format!("glUseProgram({})", if regressed { 21 } else { 31 }));
        script.rectangle(48, 48);
        script.swap();
    }
    script
}

#[test]
fn a_changed_program_is_matched_by_its_place_and_comes_first() {
    let output = compare(
        &scene(false).save(),
        &scene(true).save(),
        "--fail-above 5% --runs 10 --loop=0 --format json",
    );
    let answer = output.json();
    let first = &output.json()["programs"][0];
    assert_eq!(
        (
            output.code,
            &first["before_program"],
            &first["after_program"]
        ),
        (Some(3), &json!(31), &json!(21))
    );
    assert!(
        first["name"]
            .as_str()
            .unwrap()
            .ends_with("(source changed)")
    );
    assert_eq!(
        (
            &answer["frame"]["pictures_differ"],
            &answer["frame"]["before_runs"]
        ),
        (&json!(true), &json!(10))
    );
}

#[test]
fn a_folder_gives_one_table_in_which_a_failure_is_a_row() {
    let trace = scene(false).save();
    let folder = trace.folder.path();
    ["old", "new"]
        .iter()
        .for_each(|name| fs::create_dir(folder.join(name)).unwrap());
    trace.clean("profile --format json --runs 10 -o old/slow.json");
    fs::write(folder.join("new/slow.trace"), scene(true).bytes()).unwrap();
    ["old/<torn>.trace", "new/<torn>.trace"]
        .iter()
        .for_each(|name| fs::write(folder.join(name), "at").unwrap());
    let run = |options: &str| {
        Output::from(
            crate::run::glprof()
                .current_dir(folder)
                .arg("compare")
                .args(options.split(' ')),
        )
    };
    let table = run("old new --fail-above 5% --runs 5 --format csv");
    assert_eq!(
        table
            .prints("\n<torn>,failed,")
            .prints("the trace is empty")
            .prints("\nslow,regressed,")
            .code,
        Some(3)
    );
    let junit = run("new --after-env LP_NUM_THREADS=1 --runs 1 --format junit");
    let document = roxmltree::Document::parse(&junit.text).unwrap();
    assert_eq!(
        ["tests", "errors"].map(|name| document.root_element().attribute(name).unwrap()),
        ["2", "1"]
    );
    assert_eq!(junit.code, Some(1));
}

fn taking(nanoseconds: u64) -> Trace {
    edited(move |_, frame| {
        frame["totals"]["undisturbed_ns"] =
            json!([nanoseconds - 9000, nanoseconds, nanoseconds + 9000])
    })
}

fn changed(profile: &Trace, change: impl FnOnce(&mut Value)) -> Trace {
    let mut profile: Value = serde_json::from_slice(&fs::read(&profile.path).unwrap()).unwrap();
    change(&mut profile);
    Trace::new(profile.to_string().as_bytes())
}

#[test]
fn a_faster_side_that_was_measured_otherwise_never_passes() {
    let before = taking(10_000_000);
    let after = taking(5_000_000);
    for (pointer, value, named) in [
        ("/about/driver/version", json!("4.6 Other"), "driver"),
        ("/about/driver/timing", json!("finish"), "timing method"),
        ("/about/detail", json!("call"), "detail"),
        ("/about/measures/gpu", json!(false), "measures"),
        (
            "/about/replayed/size",
            json!({"width": 8, "height": 8}),
            "options",
        ),
        ("/about/shader_cache", json!("cold"), "shader cache"),
        (
            "/about/notes",
            json!(["the trace ends at call 9 (unpacked offset 9): the file is cut off"]),
            "trace",
        ),
        (
            "/about/status/problems",
            json!({"shader": 1}),
            "failed shaders",
        ),
        ("/frames/0/totals/frame", json!(0), "frames"),
    ] {
        let after = changed(&after, |profile| {
            *profile.pointer_mut(pointer).unwrap() = value
        });
        let output = compare(&before, &after, "--fail-above 5%");
        assert_eq!(output.prints(&format!("Mismatch: {named}")).code, Some(5));
        assert!(!output.text.contains("ruled out") && !output.text.contains("Faster"));
        assert_eq!(
            compare(&before, &after, "--fail-above 5% --bisect").code,
            Some(125)
        );
    }
}

#[test]
fn a_baseline_gives_no_more_certainty_than_it_holds() {
    let after = taking(9_000_000);
    assert_eq!(
        compare(&edited(|_, _| {}), &after, "--fail-above 5%").code,
        Some(4)
    );
    let contended = changed(&taking(10_000_000), |profile| {
        profile["about"]["status"]["elapsed_ns"] = json!(1_000_000_000);
        profile["about"]["status"]["others_ns"] = json!(900_000_000);
    });
    assert_eq!(
        compare(&contended, &after, "--fail-above 5%")
            .prints("cores busy")
            .code,
        Some(4)
    );
}

#[test]
fn repeats_of_the_last_frame_count_as_one_frame() {
    // Ten frames are real, and nine of them take twice as long.
    let looped = |slow_ns: u64| {
        let profile = edited(move |index, frame| {
            frame["totals"]["undisturbed_ns"] =
                json!(vec![if index < 9 { slow_ns } else { 10_000_000 }; 3])
        });
        changed(&profile, |profile| {
            profile["about"]["replayed"]["repeats"] = json!(30)
        })
    };
    compare(&looped(10_000_000), &looped(20_000_000), "").prints("Slower: +90.0%");
}

#[test]
fn frames_are_chosen_on_both_sides() {
    let slow_at_first = edited(|index, frame| {
        frame["totals"]["undisturbed_ns"] =
            json!(vec![if index < 5 { 20_000_000 } else { 10_000_000 }; 3])
    });
    compare(&taking(10_000_000), &slow_at_first, "--frames 1-5").prints("Slower: +100.0%");
    assert_eq!(
        compare(&slow_at_first, &slow_at_first, "--frames 90-99")
            .says("no frame 90")
            .code,
        Some(2)
    );
}

#[test]
fn bisect_and_a_closed_pipe_keep_the_verdict() {
    let before = taking(10_000_000);
    for (after, code) in [(10_100_000, 0), (10_500_000, 125), (11_000_000, 1)] {
        assert_eq!(
            compare(&before, &taking(after), "--fail-above 5% --bisect").code,
            Some(code)
        );
    }
    assert_eq!(
        before
            .attempt("compare --fail-above 5% --bisect missing.trace")
            .code,
        Some(125)
    );
    let after = taking(20_000_000);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(
        std::process::Command::new(env!("CARGO_BIN_EXE_glprof"))
            .args(["compare", "--fail-above", "5%"])
            .args([&before.path, &after.path])
            .stdout(writer)
            .status()
            .unwrap()
            .code(),
        Some(3)
    );
}

#[test]
fn counts_gate_without_times() {
    let drawing = |width| {
        let mut script = Script::glx().with_square();
        for _ in 0..3 {
            script.rectangle(width, 10);
            script.swap();
        }
        script.save()
    };
    let before = drawing(10);
    let after = drawing(11);
    assert_eq!(
        compare(&before, &after, "--count-above draws=0%,pixels=10%").code,
        Some(0)
    );
    assert_eq!(
        compare(&before, &after, "--count-above pixels=9%")
            .prints("pixels went from 300 to 330")
            .code,
        Some(3)
    );
}

#[test]
fn a_driver_that_draws_another_picture_has_regressed() {
    let mut script = Script::glx().with_square();
    script.rectangle(8, 8);
    script.program(21, VERTEX, TEXTURED);
    script.add(
        "glBindTexture(GL_TEXTURE_2D, 9)  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, \
         GL_NEAREST)
         glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 1, 1, 0, GL_RGBA, GL_UNSIGNED_BYTE, u8[0, 0, 0, \
         255])",
    );
    let draw = script.rectangle(32, 32);
    script.swap();
    // This has llvmpipe give white for every texel.
    let trace = script.save();
    let line = "compare --after-env LP_PERF=no_tex --runs 1 --loop=0";
    let output = trace.attempt(&format!("{line} --pictures shots"));
    output
        .prints("25.0% of a frame's pixels changed, by up to 255")
        .prints(&format!("result differs is {draw}\n"));
    assert_eq!(
        (
            output.code,
            fs::read_dir(trace.folder.path().join("shots"))
                .unwrap()
                .count()
        ),
        (Some(3), 3)
    );
    trace.run(&format!("{line} --pixels-allowed 25%"));
}

#[test]
fn a_driver_that_was_not_loaded_is_an_error() {
    let output = scene(false)
        .save()
        .attempt("compare --after-env LD_LIBRARY_PATH=/no/such/lib --fail-above 500%");
    assert_eq!(
        output
            .says("no driver was loaded from /no/such/lib")
            .says(".so")
            .code,
        Some(1)
    );
}

#[test]
fn every_file_of_a_suite_is_a_row() {
    let trace = scene(false).save();
    let folder = trace.folder.path();
    let run = |line: &str| {
        Output::from(
            crate::run::glprof()
                .current_dir(folder)
                .args(line.split(' ')),
        )
    };
    ["traces", "elsewhere"]
        .iter()
        .for_each(|name| fs::create_dir(folder.join(name)).unwrap());
    std::os::unix::fs::symlink("../elsewhere", folder.join("traces/linked")).unwrap();
    std::os::unix::fs::symlink("../traces", folder.join("elsewhere/back")).unwrap();
    for name in [
        "traces/a.1.TRACE",
        "traces/gone.trace",
        "elsewhere/b.trace.gz",
    ] {
        fs::copy(&trace.path, folder.join(name)).unwrap();
    }
    assert_eq!(run("profile traces -o saved").code, Some(0));
    run("summary saved --format csv")
        .prints("\na.1,12,")
        .prints("\ngone,12,")
        .prints("\nlinked/b,12,");
    fs::rename(
        folder.join("traces/gone.trace"),
        folder.join("traces/fresh.trace"),
    )
    .unwrap();
    let output = run("compare saved traces --count-above draws=0% --format csv");
    output
        .prints("\na.1,passed,")
        .prints("\nfresh,new,")
        .prints("\ngone,gone,")
        .prints("\nlinked/b,passed,");
    assert_eq!(output.code, Some(1));
    let junit = run("compare saved traces --count-above draws=0% --format junit").text;
    let document = roxmltree::Document::parse(&junit).unwrap();
    assert!(
        document
            .descendants()
            .find(|node| node.has_tag_name("error"))
            .unwrap()
            .text()
            .unwrap()
            .contains("nothing of this name")
    );
}
