//! Writes traces in the snappy container, in any format version.

use std::collections::HashMap;
use std::hash::Hash;
use std::io::{self, Write};
use std::sync::Arc;

use byteorder::{LittleEndian, WriteBytesExt};

use super::event::{ENTER, LEAVE};
use super::wire::{detail, tag};
use super::{Call, Named, OwnedValue};

const CHUNK_BYTES: usize = 1 << 20;

/// Writes calls, each as an [`enter`](Self::enter) and a later [`leave`](Self::leave).
pub struct Writer<W: Write> {
    out: W,
    version: u64,
    stream: Vec<u8>,
    next_no: u64,
    functions: HashMap<String, u64>,
    enums: HashMap<Named, u64>,
    /// By address, which spares hashing a long list again. Holding it keeps the address its own.
    long_enums: HashMap<usize, (Named, u64)>,
    bitmasks: HashMap<Named, u64>,
    structs: HashMap<(String, Vec<String>), u64>,
}

fn uint(stream: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        stream.push(value as u8 | 0x80);
        value >>= 7;
    }
    stream.push(value as u8);
}

fn tagged(stream: &mut Vec<u8>, tag: u8, value: u64) {
    stream.push(tag);
    uint(stream, value);
}

fn integer(stream: &mut Vec<u8>, value: i64) {
    tagged(
        stream,
        if value < 0 {
            tag::NEGATIVE
        } else {
            tag::UNSIGNED
        },
        value.unsigned_abs(),
    );
}

fn counted(stream: &mut Vec<u8>, bytes: impl AsRef<[u8]>) {
    uint(stream, bytes.as_ref().len() as u64);
    stream.extend_from_slice(bytes.as_ref());
}

/// Writes a signature's id, and says whether its body must follow.
fn id<K: Eq + Hash>(stream: &mut Vec<u8>, ids: &mut HashMap<K, u64>, key: K) -> bool {
    let next = ids.len() as u64;
    let id = *ids.entry(key).or_insert(next);
    uint(stream, id);
    id == next
}

impl<W: Write> Writer<W> {
    /// Starts a trace. Versions before 6 have no room for `properties`.
    pub fn new(mut out: W, version: u64, properties: &[(&str, &[u8])]) -> io::Result<Self> {
        out.write_all(b"at")?;
        let mut stream = Vec::new();
        uint(&mut stream, version);
        if version >= 6 {
            uint(&mut stream, version);
            for (name, value) in properties {
                counted(&mut stream, name);
                counted(&mut stream, value);
            }
            counted(&mut stream, "");
        }
        Ok(Self {
            out,
            version,
            stream,
            next_no: 0,
            functions: HashMap::new(),
            enums: HashMap::new(),
            long_enums: HashMap::new(),
            bitmasks: HashMap::new(),
            structs: HashMap::new(),
        })
    }

    /// Enters a call and gives its number. A function has the same arguments throughout a trace;
    /// those that only `leave` knows are [`OwnedValue::Missing`] here.
    pub fn enter(
        &mut self,
        thread: u32,
        function: &str,
        arguments: &[(&str, OwnedValue)],
        fake: bool,
    ) -> u64 {
        let stream = &mut self.stream;
        stream.push(ENTER);
        if self.version >= 4 {
            uint(stream, thread.into());
        }
        if id(stream, &mut self.functions, function.to_owned()) {
            counted(stream, function);
            uint(stream, arguments.len() as u64);
            arguments.iter().for_each(|(name, _)| counted(stream, name));
        }
        if self.version < 4 && thread != 0 {
            tagged(stream, detail::THREAD, thread.into());
        }
        if fake {
            tagged(stream, detail::FLAGS, 1);
        }
        for (index, (_, value)) in arguments.iter().enumerate() {
            self.argument(index, value);
        }
        self.stream.push(detail::END);
        self.next_no += 1;
        self.next_no - 1
    }

    /// Leaves a call, with its output arguments by position and its result.
    pub fn leave(
        &mut self,
        no: u64,
        outputs: &[(usize, OwnedValue)],
        result: &OwnedValue,
    ) -> io::Result<()> {
        tagged(&mut self.stream, LEAVE, no);
        for (index, value) in outputs {
            self.argument(*index, value);
        }
        if *result != OwnedValue::Missing {
            self.stream.push(detail::RESULT);
            self.value(result);
        }
        self.stream.push(detail::END);
        self.write_chunks(self.stream.len() / CHUNK_BYTES * CHUNK_BYTES)
    }

    /// Writes a call that was read, under the next number. Its backtrace is left out.
    pub fn copy(&mut self, call: Call) -> io::Result<()> {
        let names = call.function().arguments.iter().map(String::as_str);
        let arguments: Vec<_> = names.zip(call.arguments().map(OwnedValue::from)).collect();
        let no = self.enter(call.thread(), call.name(), &arguments, call.is_fake());
        if call.is_incomplete() {
            Ok(())
        } else {
            self.leave(no, &[], &call.result().into())
        }
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.write_chunks(self.stream.len())?;
        self.out.flush()?;
        Ok(self.out)
    }

    fn write_chunks(&mut self, length: usize) -> io::Result<()> {
        for chunk in self.stream[..length].chunks(CHUNK_BYTES) {
            let packed = snap::raw::Encoder::new().compress_vec(chunk)?;
            self.out.write_u32::<LittleEndian>(packed.len() as u32)?;
            self.out.write_all(&packed)?;
        }
        self.stream.drain(..length);
        Ok(())
    }

    fn argument(&mut self, index: usize, value: &OwnedValue) {
        if *value != OwnedValue::Missing {
            tagged(&mut self.stream, detail::ARGUMENT, index as u64);
            self.value(value);
        }
    }

    fn value(&mut self, value: &OwnedValue) {
        let stream = &mut self.stream;
        match value {
            OwnedValue::Missing | OwnedValue::Null => stream.push(tag::NULL),
            OwnedValue::Bool(value) => stream.push(if *value { tag::TRUE } else { tag::FALSE }),
            OwnedValue::Int(value) => integer(stream, *value),
            OwnedValue::UInt(value) => tagged(stream, tag::UNSIGNED, *value),
            OwnedValue::Float(value) => {
                stream.extend([tag::FLOAT].into_iter().chain(value.to_le_bytes()))
            }
            OwnedValue::Double(value) => {
                stream.extend([tag::DOUBLE].into_iter().chain(value.to_le_bytes()))
            }
            OwnedValue::String(bytes) | OwnedValue::Blob(bytes) => {
                stream.push(if matches!(value, OwnedValue::Blob(_)) {
                    tag::BLOB
                } else {
                    tag::STRING
                });
                counted(stream, bytes);
            }
            OwnedValue::Enum(named, value) => self.enumerant(named, *value),
            OwnedValue::Bitmask(named, bits) => {
                stream.push(tag::BITMASK);
                if id(stream, &mut self.bitmasks, named.clone()) {
                    uint(stream, named.len() as u64);
                    for (name, bits) in named.iter() {
                        counted(stream, name);
                        uint(stream, *bits as u64);
                    }
                }
                uint(stream, *bits);
            }
            OwnedValue::Array(elements) => {
                tagged(stream, tag::ARRAY, elements.len() as u64);
                elements.iter().for_each(|element| self.value(element));
            }
            OwnedValue::Struct(name, members) => {
                stream.push(tag::STRUCT);
                let names = members.iter().map(|member| member.0.clone()).collect();
                if id(stream, &mut self.structs, (name.clone(), names)) {
                    counted(stream, name);
                    uint(stream, members.len() as u64);
                    members.iter().for_each(|member| counted(stream, &member.0));
                }
                members.iter().for_each(|member| self.value(&member.1));
            }
            OwnedValue::Pointer(address) => tagged(stream, tag::POINTER, *address),
            OwnedValue::Pair(pair) => {
                stream.push(tag::PAIR);
                pair.iter().for_each(|value| self.value(value));
            }
            OwnedValue::WideString(units) => {
                tagged(stream, tag::WIDE_STRING, units.len() as u64);
                units.iter().for_each(|unit| uint(stream, *unit));
            }
        }
    }

    fn enumerant(&mut self, named: &Named, value: i64) {
        const LONG: usize = 16;
        let stream = &mut self.stream;
        let address = Arc::as_ptr(named).addr();
        if let Some((_, id)) = self.long_enums.get(&address) {
            tagged(stream, tag::ENUM, *id);
            return integer(stream, value);
        }
        // Before version 3 a signature is one name and its value, and nothing follows it.
        let listed = self.version >= 3;
        let named: Named = match named.iter().position(|pair| pair.1 == value) {
            _ if listed => Arc::clone(named),
            Some(index) => named[index..=index].into(),
            None => return integer(stream, value),
        };
        stream.push(tag::ENUM);
        if id(stream, &mut self.enums, Arc::clone(&named)) {
            if listed {
                uint(stream, named.len() as u64);
            }
            for (name, value) in named.iter() {
                counted(stream, name);
                integer(stream, *value);
            }
        }
        if listed {
            integer(stream, value);
        }
        if named.len() > LONG {
            self.long_enums
                .insert(address, (Arc::clone(&named), self.enums[&named]));
        }
    }
}
