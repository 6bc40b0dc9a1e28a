//! Properties of the reader and the writer.

use std::io::{Cursor, Write};

use glprof::trace::{Batch, Damage, Error, Named, OwnedValue, ReadAhead, Reader, Writer};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// Number, thread, name, arguments, result, and whether it is incomplete.
type Decoded = (u64, u32, String, Vec<OwnedValue>, OwnedValue, bool);

fn value() -> impl Strategy<Value = OwnedValue> {
    let named = |value: i64| Named::from([(format!("N{value}"), value)]);
    let leaf = prop_oneof![
        Just(OwnedValue::Null),
        any::<bool>().prop_map(OwnedValue::Bool),
        any::<i64>().prop_map(OwnedValue::from),
        any::<u64>().prop_map(OwnedValue::Pointer),
        (-1e9_f32..1e9).prop_map(OwnedValue::Float),
        (-1e99..1e99).prop_map(OwnedValue::Double),
        vec(any::<u8>(), 0..20).prop_map(OwnedValue::String),
        // Some are long enough to straddle batches.
        (
            any::<u8>(),
            prop_oneof![9 => 0..50_usize, 1 => 0..150_000_usize]
        )
            .prop_map(|(byte, length)| OwnedValue::Blob(vec![byte; length])),
        (-3_i64..30).prop_map(move |value| OwnedValue::Enum(named(value), value)),
        (0_i64..9, any::<u64>())
            .prop_map(move |(flag, bits)| OwnedValue::Bitmask(named(flag), bits)),
        vec(0_u64..0x11_0000, 0..5).prop_map(OwnedValue::WideString),
    ];
    leaf.prop_recursive(3, 12, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(OwnedValue::Array),
            vec(("[a-c]", inner.clone()), 0..3)
                .prop_map(|members| OwnedValue::Struct("S".into(), members)),
            [inner.clone(), inner].prop_map(|pair| OwnedValue::Pair(Box::new(pair))),
        ]
    })
}

/// A thread, arguments and a result. A call is left when its thread makes the next.
fn calls() -> impl Strategy<Value = Vec<(u32, Vec<OwnedValue>, OwnedValue)>> {
    vec((0_u32..3, vec(value(), 0..4), value()), 1..30)
}

/// Gives the unpacked stream, and the calls in the order of their leaving.
fn write(calls: &[(u32, Vec<OwnedValue>, OwnedValue)], version: u64) -> (Vec<u8>, Vec<Decoded>) {
    let mut writer = Writer::new(Vec::new(), version, &[("key", b"value")]).unwrap();
    let (mut open, mut expected): ([Option<Decoded>; 3], _) = (Default::default(), Vec::new());
    let mut leave = |writer: &mut Writer<_>, call: Option<Decoded>| {
        if let Some(call) = call {
            // The first argument is an output.
            let outputs: Vec<_> = call
                .3
                .iter()
                .take(1)
                .map(|value| (0, value.clone()))
                .collect();
            writer.leave(call.0, &outputs, &call.4).unwrap();
            expected.push(call);
        }
    };
    for (thread, arguments, result) in calls {
        leave(&mut writer, open[*thread as usize].take());
        let name = format!("function{}", arguments.len());
        let inputs = arguments.iter().enumerate().map(|(index, value)| {
            (
                "a",
                if index == 0 {
                    OwnedValue::Missing
                } else {
                    value.clone()
                },
            )
        });
        let no = writer.enter(*thread, &name, &inputs.collect::<Vec<_>>(), false);
        open[*thread as usize] =
            Some((no, *thread, name, arguments.clone(), result.clone(), false));
    }
    open.into_iter().for_each(|call| leave(&mut writer, call));
    let file = writer.finish().unwrap();
    let mut stream = Vec::new();
    let mut rest = &file[2..];
    while let Some((length, after)) = rest.split_first_chunk() {
        let (block, after) = after.split_at(u32::from_le_bytes(*length) as usize);
        stream.extend(snap::raw::Decoder::new().decompress_vec(block).unwrap());
        rest = after;
    }
    (stream, expected)
}

fn snappy(stream: &[u8], chunk: usize) -> Vec<u8> {
    let blocks = stream
        .chunks(chunk)
        .map(|part| snap::raw::Encoder::new().compress_vec(part).unwrap());
    b"at"
        .iter()
        .copied()
        .chain(blocks.flat_map(|block| [&(block.len() as u32).to_le_bytes()[..], &block].concat()))
        .collect()
}

fn pack(stream: &[u8], container: usize) -> Vec<u8> {
    let mut file = Vec::new();
    match container {
        0 => file = snappy(stream, 1 << 20),
        1 => file = snappy(stream, 61),
        2 => flate2::write::GzEncoder::new(&mut file, flate2::Compression::fast())
            .write_all(stream)
            .unwrap(),
        3 => {
            file = stream
                .chunks(5000)
                .flat_map(|frame| zstd::encode_all(frame, 1).unwrap())
                .collect()
        }
        _ => brotli::CompressorWriter::new(&mut file, 4096, 2, 22)
            .write_all(stream)
            .unwrap(),
    }
    file
}

fn read(file: &[u8], helpers: usize) -> (Vec<Decoded>, Option<Error>) {
    let mut input = match Reader::new(Cursor::new(file.to_vec())) {
        Ok(reader) => ReadAhead::new(reader.with_helpers(helpers)),
        Err(error) => return (Vec::new(), Some(error)),
    };
    let mut batch = Batch::default();
    let mut calls = Vec::new();
    loop {
        match input.read(&mut batch) {
            Ok(true) => calls.extend(batch.calls().map(|call| {
                let arguments = call.arguments().map(OwnedValue::from).collect();
                (
                    call.no(),
                    call.thread(),
                    call.name().to_owned(),
                    arguments,
                    call.result().into(),
                    call.is_incomplete(),
                )
            })),
            ended => return (calls, ended.err()),
        }
    }
}

fn whole(file: &[u8]) -> Vec<Decoded> {
    read(file, 0).0.into_iter().filter(|call| !call.5).collect()
}

proptest! {
    #![proptest_config(Config { cases: 150, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn what_is_written_is_read(calls in calls(), version in 0_u64..=6, container in 0_usize..5, helpers in 0_usize..3) {
        let (stream, expected) = write(&calls, version);
        let (found, error) = read(&pack(&stream, container), helpers);
        prop_assert!(error.is_none(), "{error:?}");
        prop_assert!(found == expected);
    }

    #[test]
    fn a_cut_file_gives_its_first_calls_and_says_so(calls in calls(), container in prop::sample::select(vec![0, 2, 3, 4]), share in 0.0..1.0) {
        let (stream, expected) = write(&calls, 6);
        let file = pack(&stream, container);
        let file = &file[..(share * file.len() as f64) as usize];
        let found = whole(file);
        prop_assert!(expected.starts_with(&found));
        prop_assert!(read(file, 1).1.is_some() || found == expected);
    }

    #[test]
    fn a_damaged_stream_never_panics(calls in calls(), damage in vec((any::<prop::sample::Index>(), any::<u8>()), 1..6)) {
        let (mut stream, expected) = write(&calls, 6);
        let mut first = stream.len();
        for (place, byte) in damage {
            let place = place.index(stream.len());
            (stream[place], first) = (byte, first.min(place));
        }
        let before = whole(&pack(&stream[..first], 0));
        prop_assert!(expected.starts_with(&before) && whole(&pack(&stream, 0)).starts_with(&before));
    }
}

#[test]
fn every_whole_call_of_a_partly_written_chunk_is_read() {
    let calls: Vec<_> = (0..40_u64)
        .map(|index| {
            (
                0,
                vec![(index * 977).into(), "again and again".into()],
                1.into(),
            )
        })
        .collect();
    let file = pack(&write(&calls, 6).0, 0);
    let counts: Vec<_> = (0..file.len())
        .map(|length| whole(&file[..length]).len())
        .collect();
    assert!(
        counts
            .windows(2)
            .all(|pair| pair[1] == pair[0] || pair[1] == pair[0] + 1),
        "{counts:?}"
    );
    assert_eq!(counts.last(), Some(&39));
}

#[test]
fn limits_are_refused_with_the_call_that_passes_them() {
    let nested = (0..65).fold(OwnedValue::Null, |inner, _| OwnedValue::Array(vec![inner]));
    let (stream, _) = write(
        &[(0, vec![], 1.into()), (0, vec![1.into(), nested], 1.into())],
        6,
    );
    let (calls, error) = read(&pack(&stream, 0), 0);
    assert_eq!(calls.len(), 1);
    assert!(
        matches!(
            error,
            Some(Error::Damaged {
                call: 1,
                damage: Damage::Limit { limit: 64, .. },
                ..
            })
        ),
        "{error:?}"
    );
    assert!(matches!(read(&pack(&[7], 0), 0).1, Some(Error::Version(7))));
    assert!(matches!(read(b"at", 0).1, Some(Error::Empty)));
    assert!(matches!(
        read(b"<html>\n<body>not found</body>\n", 0).1,
        Some(Error::NotATrace)
    ));
}
