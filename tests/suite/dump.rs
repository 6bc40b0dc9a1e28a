//! `dump` and `info`, which need no driver.

use std::fs;

use glprof::trace::{Named, OwnedValue, Writer};

use crate::run::{Output, Trace, glprof};
use crate::script::Script;

#[test]
fn every_kind_of_value_is_printed_as_apitrace_prints_it() {
    let named = |pairs: &[(&str, i64)]| {
        pairs
            .iter()
            .map(|(name, value)| (name.to_string(), *value))
            .collect::<Named>()
    };
    let arguments = [
        ("text", "a\r\n\"b\"\x1b".into()),
        (
            "mode",
            OwnedValue::Enum(named(&[("FIRST", 1), ("SAME", 1)]), 1),
        ),
        (
            "mask",
            OwnedValue::Bitmask(named(&[("NONE", 0), ("A", 1), ("BC", 6)]), 3),
        ),
        ("one", [0.5_f32].into()),
        ("many", [-1, 2].into()),
        (
            "info",
            OwnedValue::Struct("S".into(), vec![("at".into(), OwnedValue::Pointer(255))]),
        ),
        ("data", OwnedValue::Blob(vec![0; 3])),
        ("out", OwnedValue::Missing),
    ];
    let mut writer = Writer::new(Vec::new(), 6, &[("process.name", b"C:\\game.exe")]).unwrap();
    let no = writer.enter(27, "glThing", &arguments, true);
    writer
        .leave(no, &[(7, OwnedValue::Null)], &0.1.into())
        .unwrap();
    writer.enter(0, "glXSwapBuffers", &[("dpy", OwnedValue::Missing)], false);
    assert_eq!(
        Trace::new(&writer.finish().unwrap())
            .clean("dump --thread-ids")
            .text,
        "// process.name = \"C:\\\\game.exe\"\n\
         0 @1b glThing(text = \"a\n\\\"b\\\"\\333\", mode = FIRST, mask = A | 0x2, one = &0.5, \
         many = {-1, 2}, info = {at = 0xff}, data = blob(3), out = NULL) = 0.1 // fake\n\
         1 @0 glXSwapBuffers(dpy = ?) // incomplete\n\n"
    );
}

#[test]
fn calls_are_chosen_by_set_name_and_verbosity() {
    let mut script = Script::glx();
    script.add(
        "glGetError() = 0  glGetError() = 1280  glIsEnabled(1) = 0  glClear(0)  \
        glDrawArrays(0, 0, 0)",
    );
    script.swap();
    let trace = script.save();
    fs::write(
        trace.folder.path().join("set.txt"),
        "\u{feff}0\r\n\r\n2-8/3, 9\r\n",
    )
    .unwrap();
    for (options, expected) in [
        ("", "0 1 2 3 5 7 8 9"),
        ("-v --calls 4-", "4 5 6 7 8 9"),
        ("--calls */draw", "7 8"),
        ("--calls 1,0-8/frame,*/frame,", "1 9"),
        ("--calls @set.txt", "0 2 5 8 9"),
        ("--grep ^glX", "0 1 9"),
    ] {
        let text = trace.clean(&format!("dump {options}")).text;
        let numbers: Vec<_> = text
            .lines()
            .skip(1)
            .filter_map(|line| line.split_once(' '))
            .map(|parts| parts.0)
            .collect();
        assert_eq!(numbers.join(" "), expected, "{options}");
    }
    assert_eq!(trace.attempt("dump --calls 5-2").code, Some(2));
    assert!(trace.clean("dump --color").text.contains("\x1b[1mglClear"));
}

#[test]
fn info_counts_what_a_sample_has_from_a_file_and_from_a_pipe() {
    let trace = Trace::sample("dusk");
    let piped: Output = glprof()
        .args(["info", "-"])
        .pipe_stdin(&trace.path)
        .unwrap()
        .into();
    for info in [trace.clean("info").json(), piped.json()] {
        let counts = ["FramesCount", "DrawsCount", "ThreadsCount", "ContextsCount"]
            .map(|key| info[key].as_u64().unwrap());
        assert_eq!(counts, [24, 24 * 19, 1, 1]);
        assert_eq!(info["ContainerType"], "Brotli");
        assert_eq!(
            info["ContainerSize"],
            fs::metadata(&trace.path).unwrap().len()
        );
        assert!(info["ProcessName"].as_str().unwrap().ends_with("dusk"));
    }
}
