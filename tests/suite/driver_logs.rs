//! Mesa's GPU logs. The samples are written here from the formats' descriptions.

use std::io::Write;

use serde_json::json;

use crate::run::Trace;

/// Time, name and parameters: a blit, a tiled pass of two tiles, a direct pass and a dispatch that
/// never ends.
const EVENTS: [(u64, &str, &str); 20] = [
    (100, "start_blit", ""),
    (150, "end_blit", ""),
    (
        200,
        "start_render_pass",
        "maxSamples=4, width=640, height=480, numberOfBins=2",
    ),
    (200, "start_binning_ib", ""),
    (230, "end_binning_ib", ""),
    (230, "start_draw_ib_gmem", ""),
    (230, "start_gmem_load", "format=r8g8b8a8_unorm"),
    (240, "end_gmem_load", ""),
    (300, "start_gmem_store", "format=r8g8b8a8_unorm"),
    (320, "end_gmem_store", ""),
    (320, "end_draw_ib_gmem", ""),
    (320, "start_draw_ib_gmem", ""),
    (360, "end_draw_ib_gmem", ""),
    (400, "end_render_pass", "tiledRender=true, drawCount=12"),
    (400, "start_render_pass", "width=8, height=8"),
    (410, "start_draw", ""),
    (420, "end_draw", ""),
    (470, "end_render_pass", "tiledRender=false, drawCount=1"),
    (480, "end_compute", ""),
    (490, "start_compute", ""),
];

fn gzipped(text: &str) -> Vec<u8> {
    let mut file = Vec::new();
    flate2::write::GzEncoder::new(&mut file, flate2::Compression::fast())
        .write_all(text.as_bytes())
        .unwrap();
    file
}

fn tables(log: &[u8]) -> String {
    Trace::new(log).clean("summary --format csv").text
}

#[test]
fn the_three_forms_of_u_trace_agree() {
    let lines =
        |line: fn(&(u64, &str, &str)) -> String| EVENTS.iter().map(line).collect::<String>();
    let csv = "frame,batch,time_ns,event,\n".repeat(2)
        + &lines(|(time, name, rest)| format!("0,0,{time},{name},{rest}, \r\n\n"))
        + "0,1,5";
    let text = "+----- NS -----+ +-- Δ --+  +----- MSG -----\n".to_owned()
        + &lines(|(time, name, rest)| format!("{time:016}        +0: {name}: {rest}\n"));
    let events = EVENTS.map(|(time, name, rest)| {
        let params: serde_json::Map<_, _> = rest
            .split(", ")
            .filter_map(|pair| pair.split_once('='))
            .map(|(key, value)| (key.into(), value.into()))
            .collect();
        json!({ "event": name, "time_ns": format!("{time:016}"), "params": params })
    });
    let unclosed = format!(
        "[\n{},\n{{\"frame\": 1, \"batches\": [",
        json!({ "frame": 0, "batches": [{ "events": events }] })
    );
    for log in [
        csv.as_bytes(),
        text.as_bytes(),
        unclosed.as_bytes(),
        &gzipped(&csv),
    ] {
        assert_eq!(
            tables(log),
            "frame,blit_ns,direct_ns,tiled_ns,compute_ns,total_ns\n0,50,70,200,0,320\n\n\
             frame,size,tiles,formats,samples,draws,total_ns,lrz_clear_ns,binning_ns,restore_and_clear_ns,draw_ns,resolve_ns\n\
             0,640x480,2,r8g8b8a8_unorm,4,12,200,,30,10,100,20\n"
        );
    }
    Trace::new(b"frame,batch,time_ns,event,\n0,0,soon,start_blit,\n")
        .attempt("summary")
        .says("line 2");
}

#[test]
fn freedrenos_text_log_has_five_phases() {
    let log = "0000000000001000 +0: COMPUTE: START\nELAPSED: 11 ns\n0000000000002000 +5: END BLIT \
        (TEXTURE)\nELAPSED: 22 ns\n\
        END OF FRAME 6\n0000000000003000 +0: 0x1: rendering sysmem 64x64 (rgba8/none)\nELAPSED: \
        33 ns\n\
        0000000000004000 +0: GMEM: cleared=5, gmem_reason=6, num_draws=40, samples=1\n\
        0000000000004000 +0: 0x2: rendering 1920x1080 tiles 3x2 (a/b)\n\
        0000000000004000 +0: cbuf[0]: {format = PIPE_FORMAT_B8G8R8A8_UNORM, width = 1920}\n\
        0000000000004001 +1: END LRZ CLEAR\n0000000000004003 +2: GMEM: END BINNING IB\n\
        0000000000004006 +3: TILE: END CLEAR/RESTORE\n0000000000004010 +4: TILE[0]: END DRAW IB\n\
        0000000000004015 +5: TILE: END RESOLVE\n0000000000004055 +40: TILE[1]: END DRAW \
        IB\nELAPSED: 55 ns\nEND OF FRAME 7\n";
    let text = tables(&gzipped(log));
    assert!(
        text.contains("\n6,22,0,0,11,33\n7,0,33,55,0,88\n"),
        "{text}"
    );
    assert!(
        text.ends_with("\n7,1920x1080,6,B8G8R8A8_UNORM,1,40,55,1,2,3,44,5\n"),
        "{text}"
    );
}

#[test]
fn freedreno_says_that_a_pass_is_tiled_before_it_starts() {
    let pass = |how: &str, start: u64| {
        format!(
            "0,0,{start},flush_batch,0x1: cleared=4, gmem_reason=0, \
             num_draws=3\n0,0,{start},{how}\n0,0,{start},start_render_pass,width=64, height=32, \
             nbins=2, \n0,0,{},end_render_pass,\n",
            2 * start
        )
    };
    let log = format!(
        "frame,batch,time_ns,event,\n{}{}",
        pass("render_gmem,2x1 bins of 32x32", 10),
        pass("render_sysmem,", 30)
    );
    Trace::new(log.as_bytes())
        .clean("summary --format csv")
        .says("no frame ends")
        .prints("\n0,0,30,10,0,40\n")
        .prints("0,64x32,2,,,3,10");
}
