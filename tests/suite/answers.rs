//! `summary` and `explain`.

use std::fs;

use serde_json::{Value, json};

use crate::run::Trace;
use crate::script::{Script, VERTEX};

fn column<'a>(rows: &'a Value, name: &'a str) -> impl Iterator<Item = &'a Value> {
    rows.as_array().unwrap().iter().map(move |row| &row[name])
}

/// The profile that release 0.1.0 saved of the first three frames of `dusk`.
pub fn saved() -> Trace {
    Trace::new(include_bytes!("../saved/schema-1.json"))
}

/// Its frame 1 forty times over, taking exactly 10 ms each, with changes.
pub fn edited(edit: impl Fn(usize, &mut Value)) -> Trace {
    let mut profile: Value =
        serde_json::from_slice(include_bytes!("../saved/schema-1.json")).unwrap();
    let frames = (0..40).map(|index| {
        let mut frame = profile["frames"][1].clone();
        frame["totals"]["frame"] = json!(index + 1);
        frame["totals"]["gpu_ns"] = json!(10_000_000);
        frame["totals"]["undisturbed_ns"] = json!([10_000_000]);
        edit(index, &mut frame);
        frame
    });
    profile["frames"] = frames.collect();
    Trace::new(profile.to_string().as_bytes())
}

#[test]
fn a_profile_saved_with_schema_1_opens_whole() {
    let text = include_str!("../saved/schema-1.json");
    let profile = glprof::profile::Profile::from_json(text.as_bytes()).unwrap();
    // Fields that schema 1 has gained since are empty.
    let again = serde_json::to_string(&profile)
        .unwrap()
        .replace(r#""more_textures":null,"#, "")
        .replace(r#","texture_sets":[]"#, "");
    assert_eq!(
        serde_json::from_str::<Value>(&again).unwrap(),
        serde_json::from_str::<Value>(text).unwrap()
    );
    let from_windows = Trace::new(format!("\u{feff}{}", text.replace('\n', "\r\n")).as_bytes());
    assert_eq!(
        from_windows.clean("summary").text,
        saved().clean("summary").text
    );
    Trace::new(text.replacen("1,", "2,", 1).as_bytes())
        .attempt("summary")
        .says("has schema 2");
    Trace::new(&text.as_bytes()[..5000])
        .attempt("summary")
        .says("damaged");
    Trace::new(text.replace("\"target\":0", "\"target\":77").as_bytes())
        .attempt("summary")
        .says("not in its catalog");
}

#[test]
fn the_shares_of_every_table_add_up_to_the_whole() {
    let trace = saved();
    let whole: u64 = trace.clean("summary --by function --format json").json()["rows"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|row| row["total_ns"].as_f64())
        .sum::<f64>() as u64;
    for by in [
        "frame",
        "pass",
        "program",
        "texture",
        "operation",
        "group",
        "function",
        "draw",
    ] {
        for top in ["", "--top 1"] {
            let rows = &trace
                .clean(&format!("summary --by {by} {top} --format json"))
                .json()["rows"];
            let sum = |name| column(rows, name).filter_map(Value::as_f64).sum::<f64>();
            assert!(
                (sum("share") - 1.0).abs() < 1e-9 && sum("total_ns") as u64 == whole,
                "{by} {top}"
            );
        }
    }
}

#[test]
fn passes_programs_and_groups_have_their_names_and_exact_counts() {
    let trace = Trace::sample("dusk");
    let rows = |by: &str| {
        trace
            .clean(&format!("summary --frames 2-3 --by {by} --format json"))
            .json()["rows"]
            .take()
    };
    let row = |rows: &Value, name: &str| {
        rows.as_array()
            .unwrap()
            .iter()
            .find(|row| row["name"] == name)
            .unwrap()
            .clone()
    };
    let passes = rows("pass");
    let programs = rows("program");
    let groups = rows("group");
    let glow = row(&passes, "glow down");
    assert_eq!(
        ["size", "formats", "draws", "pixels", "overdraw"].map(|key| glow[key].clone()),
        [
            json!("160x90"),
            json!("RGBA16F"),
            json!(2),
            json!(28_800),
            json!(1.0)
        ]
    );
    assert_eq!(row(&passes, "scene")["formats"], "RGBA16F + DEPTH24");
    assert_eq!(
        (
            &row(&programs, "clouds")["pixels"],
            &row(&programs, "lit")["count"]
        ),
        (&json!(2 * 640 * 360), &json!(16))
    );
    assert_eq!(
        (
            &row(&groups, "scene > objects")["count"],
            &row(&groups, "scene")["count"]
        ),
        (&json!(16), &json!(2))
    );
}

#[test]
fn a_program_without_a_label_is_named_by_its_file_or_its_uniforms() {
    Trace::sample("ripples")
        .clean("summary --by program")
        .prints("ripples.frag + ripples.vert");
    let mut script = Script::glx().with_square();
    script.rectangle(2, 2);
    script.program(
        21,
        VERTEX,
        "uniform vec4 fog_tint; void main() { gl_FragColor = fog_tint; }",
    );
    script.rectangle(2, 2);
    script
        .save()
        .clean("summary --by program")
        .prints("fog_tint, box #");
}

#[test]
fn a_hitch_must_recur_and_has_its_cause() {
    let trace = edited(|index, frame| {
        let times = match index {
            20 => json!([50_000_000, 48_000_000]),
            30 => json!([90_000_000, 10_000_000]),
            _ => json!([10_000_000, 10_000_000]),
        };
        frame["totals"]["gpu_ns"] = times[0].clone();
        frame["totals"]["undisturbed_ns"] = times;
        if index == 20 {
            frame["records"][1]["extra"] = json!({ "compile_ns": 37_000_000, "counters": [] });
        }
    });
    let summary = trace.clean("summary --format json").json();
    assert_eq!(
        (
            &summary["frame_time"]["median_ns"],
            &summary["frame_time"]["worst_frame"]
        ),
        (&json!(1e7), &json!(21))
    );
    assert_eq!(
        column(&summary["hitches"], "frame").collect::<Vec<_>>(),
        [21]
    );
    assert_eq!(
        summary["hitches"][0]["cause"],
        "compiling shaders (+37.0 ms)"
    );
}

#[test]
fn a_programs_time_is_split_by_stage_where_cycles_are_counted() {
    let trace = edited(|_, frame| {
        for record in frame["records"].as_array_mut().unwrap() {
            record["gpu_ns"] = json!(1000);
            record["extra"] = json!({ "counters": [10.0, 10.0, 50.0, 30.0] });
        }
    });
    let mut profile: Value = serde_json::from_slice(&fs::read(&trace.path).unwrap()).unwrap();
    let counter = |name| json!({ "name": name, "group": "g", "unit": "count", "source": { "statistic": { "target": 0 } } });
    profile["about"]["counters"] = ["VS EU Active", "VS EU Stall", "PS EU Active", "PS EU Stall"]
        .map(counter)
        .into();
    let rows = &Trace::new(profile.to_string().as_bytes())
        .clean("summary --by operation --format json")
        .json()["rows"];
    let clouds = rows
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row["program"] == "clouds")
        .unwrap();
    assert_eq!(
        ["vertex_ns", "fragment_ns", "PS_EU_Stall"].map(|key| clouds[key].as_f64().unwrap()),
        [8000.0, 32_000.0, 1200.0]
    );
    assert!(
        !saved()
            .clean("summary --by operation")
            .text
            .contains("fragment")
    );
}

#[test]
fn a_replacement_shader_gets_the_programs_uniforms_and_its_picture_is_compared() {
    let mut script = Script::glx().with_square();
    script.program(
        21,
        VERTEX,
        "uniform vec4 tint[2]; void main() { gl_FragColor = tint[1]; }",
    );
    script.add("glGetUniformLocation(21, `tint`) = 7  glUniform4f(8, 0.0, 1.0, 0.0, 1.0)");
    script.rectangle(32, 32);
    let trace = script.save();
    let replace = |body: &str| {
        fs::write(
            trace.folder.path().join("new.frag"),
            format!("\u{feff}uniform vec4 tint[2];\r\nvoid main() {{ {body} }}"),
        )
        .unwrap();
        trace.attempt(
            "explain --program 21 --runs 3 --replace-shader new.frag --pictures p- --source",
        )
    };
    replace("gl_FragColor = tint[1] + tint[0];")
        .prints("leaves the picture as it is")
        .prints("gl_FragColor = tint[1]; }");
    replace("gl_FragColor = tint[1].gggg;").prints("changes 25.0% of the pixels, by up to 255");
    assert!(trace.folder.path().join("p-after.png").exists());
    assert_eq!(replace("nonsense;").says("nonsense").code, Some(1));
    assert_eq!(
        trace.attempt("explain --call 2").says("glViewport").code,
        Some(2)
    );
}
