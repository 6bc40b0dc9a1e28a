//! Feeds the reader arbitrary files, and arbitrary streams in a sound container.

#![no_main]

use std::io::Cursor;

use glprof::trace::{Batch, OwnedValue, Reader};

fn read(file: Vec<u8>) {
    let Ok(mut reader) = Reader::new(Cursor::new(file)) else { return };
    let mut batch = Batch::default();
    let mut copy = Batch::default();
    while let Ok(true) = reader.read(&mut batch) {
        for call in batch.calls().take(200) {
            copy.clear();
            copy.push(call);
            for call in copy.calls() {
                call.arguments().chain([call.result()]).for_each(|value| {
                    std::hint::black_box((value.bits(), value.double(), value.bytes(), OwnedValue::from(value)));
                });
                std::hint::black_box(call.backtrace().map(Iterator::count));
            }
        }
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    match data.split_first() {
        Some((mode, file)) if mode % 4 == 0 => read(file.to_vec()),
        Some((_, stream)) => {
            let block = snap::raw::Encoder::new().compress_vec(stream).unwrap();
            read([b"at", &(block.len() as u32).to_le_bytes()[..], &block].concat());
        }
        None => {}
    }
});
