//! Turns the stream of enter and leave events into batches of whole calls.

use std::collections::BTreeMap;
use std::io::Read;
use std::mem;
use std::sync::Arc;

use super::batch::CallEntry;
use super::container::{ContainerReader, End};
use super::cursor::{Cursor, MAX_CALL_BYTES, Parse, Stop, unknown, within};
use super::event::{ENTER, EventParser, LEAVE};
use super::unpacker::{Supply, Unpacker};
use super::{Batch, Container, Damage, Error, NEWEST_VERSION};

/// Input for one batch: small enough that its cells are still in the cache when they are used.
const BATCH_BYTES: usize = 128 << 10;
const LARGE_BYTES: usize = 4 * BATCH_BYTES;
/// A length in the file is believed only so far before the bytes are there.
const MOST_RESERVED: usize = 64 << 20;
/// Buffers that grew for large calls are kept for later ones, up to this much in all.
const MOST_SPARE: usize = 32 << 20;
const BATCH_CELLS: usize = 1 << 18;
/// Each thread of the recorded program leaves at most a few calls open.
const MAX_OPEN_CALLS: u64 = 1 << 16;
const MAX_HEADER_BYTES: usize = 1 << 20;

#[derive(Debug, Clone)]
pub struct Header {
    pub container: Container,
    pub version: u64,
    pub properties: BTreeMap<String, Vec<u8>>,
}

impl Header {
    /// The path of the recorded program.
    pub fn program(&self) -> Option<String> {
        let name = self.properties.get("process.name")?;
        Some(String::from_utf8_lossy(name).into_owned())
    }

    fn parse(container: Container, cursor: &mut Cursor) -> Parse<Self> {
        let version = cursor.uint()?;
        let mut properties = BTreeMap::new();
        if version == NEWEST_VERSION {
            let _semantic_version = cursor.uint()?;
            while let name = cursor.text()?
                && !name.is_empty()
            {
                properties.insert(name, cursor.counted_bytes()?.to_vec());
            }
        }
        Ok(Self {
            container,
            version,
            properties,
        })
    }
}

/// Reads a trace from front to back.
pub struct Reader {
    header: Header,
    unpacker: Unpacker,
    parser: EventParser,
    /// Bytes that are unpacked and not yet parsed.
    tail: Vec<u8>,
    spare_buffers: Vec<Vec<u8>>,
    /// How long the input must be before parsing can get further.
    needed: usize,
    next_no: u64,
    /// Calls that were entered in this batch and have not been left.
    open: BTreeMap<u64, CallEntry>,
    /// The same from earlier batches, each with a copy of its values.
    parked: BTreeMap<u64, (CallEntry, Batch)>,
    finished: bool,
    /// Reported after the last sound call.
    failure: Option<Error>,
}

impl Reader {
    /// Reads the header. No thread is started.
    pub fn new(file: impl Read + Send + 'static) -> Result<Self, Error> {
        let source = ContainerReader::open(file).map_err(Error::Io)?;
        let container = source.container;
        let mut unpacker = Unpacker::new(source);
        let mut tail = Vec::new();
        let mut needed = 1;
        let (header, length) = loop {
            if needed > MAX_HEADER_BYTES {
                return Err(Error::NotATrace);
            }
            if !unpacker.fill(&mut tail, needed) {
                return Err(match unpacker.take_end() {
                    End::Io(error) => Error::Io(error),
                    End::Clean if container != Container::Brotli => Error::Empty,
                    _ => Error::NotATrace,
                });
            }
            let mut cursor = Cursor {
                bytes: &tail,
                at: 0,
            };
            match Header::parse(container, &mut cursor).map_err(|stop| *stop) {
                Ok(header) => break (header, cursor.at),
                Err(Stop::Needs(length)) => needed = length,
                Err(Stop::Damaged(_)) => return Err(Error::NotATrace),
            }
        };
        if header.version > NEWEST_VERSION {
            return Err(Error::Version(header.version));
        }
        tail.drain(..length);
        let mut parser = EventParser::default();
        parser.version = header.version;
        parser.origin = length as u64;
        Ok(Self {
            header,
            unpacker,
            parser,
            tail,
            spare_buffers: Vec::new(),
            needed: 0,
            next_no: 0,
            open: BTreeMap::new(),
            parked: BTreeMap::new(),
            finished: false,
            failure: None,
        })
    }

    /// Has this many more threads unpack the file ahead of the decoding.
    pub fn with_helpers(self, threads: usize) -> Self {
        (0..threads).for_each(|_| self.unpacker.add_helper());
        self
    }

    pub(super) fn supply(&self) -> Arc<Supply> {
        self.unpacker.supply()
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// How many unpacked bytes have been parsed.
    pub fn offset(&self) -> u64 {
        self.parser.origin
    }

    /// Refills `batch` with the next calls, or returns false at the end. Damage is reported only
    /// after every call before it has been delivered.
    pub fn read(&mut self, batch: &mut Batch) -> Result<bool, Error> {
        while !self.finished {
            self.read_some(batch);
            if !batch.calls.is_empty() {
                return Ok(true);
            }
        }
        self.failure.take().map_or(Ok(false), Err)
    }

    /// Takes back the room that a large call needed, lest every recycled batch end up large.
    /// Freeing it would cost the next such call a fault for each page.
    pub(super) fn reclaim(&mut self, spent: &mut Batch) {
        if spent.bytes.capacity() > LARGE_BYTES {
            spent.clear();
            self.spare_buffers.push(mem::take(&mut spent.bytes));
            while self.spare_buffers.iter().map(Vec::capacity).sum::<usize>() > MOST_SPARE {
                self.spare_buffers.remove(0);
            }
        }
    }

    fn read_some(&mut self, batch: &mut Batch) {
        batch.clear();
        // Growing by a share keeps it linear to parse a long event again and again.
        let wanted = match self.needed {
            0 => BATCH_BYTES,
            needed => BATCH_BYTES.max(needed + 64).max(2 * self.tail.len()),
        };
        if wanted > batch.bytes.capacity().max(LARGE_BYTES)
            && let Some(index) = self
                .spare_buffers
                .iter()
                .rposition(|spare| spare.capacity() >= wanted)
        {
            batch.bytes = self.spare_buffers.remove(index);
        }
        // Calls of one size differ by a few bytes, and should fit each other's buffers.
        batch
            .bytes
            .reserve_exact(wanted.min(MOST_RESERVED).next_multiple_of(4096));
        batch.bytes.append(&mut self.tail);
        let more = self.unpacker.fill(&mut batch.bytes, wanted);
        let input_end = batch.bytes.len();

        let mut parsed = 0;
        let stop = self.parse(batch, input_end, &mut parsed).err();
        self.parser.origin += parsed as u64;
        self.tail.extend_from_slice(&batch.bytes[parsed..input_end]);
        self.park_open_calls(batch);
        self.needed = 0;
        match stop.map(|stop| *stop) {
            None => {}
            Some(Stop::Damaged(damage)) => self.finish(batch, End::Damaged(damage)),
            Some(Stop::Needs(length)) if more => self.needed = length - parsed,
            Some(Stop::Needs(_)) => match self.unpacker.take_end() {
                End::Clean if parsed < input_end => self.finish(batch, End::Damaged(Damage::Cut)),
                end => self.finish(batch, end),
            },
        }
        batch.signatures = Arc::clone(&self.parser.signatures);
        batch.file_position = self.unpacker.file_position();
    }

    /// Parses events until the batch is full, moving `parsed` past each whole one.
    fn parse(&mut self, batch: &mut Batch, input_end: usize, parsed: &mut usize) -> Parse<()> {
        let result: Parse<()> = (|| {
            while let Some(no) = self.parse_events(batch, input_end, parsed)? {
                let (entry, values) = self.parked.remove(&no).expect("it was found there");
                self.open.insert(no, batch.adopt(&values, entry));
            }
            Ok(())
        })();
        if let Err(stop) = &result
            && let Stop::Needs(length) = &**stop
        {
            within(
                "the size of a call",
                (length - *parsed) as u64,
                MAX_CALL_BYTES,
            )?;
        }
        result
    }

    /// Stops before the leave event of a parked call, and gives that call's number.
    fn parse_events(
        &mut self,
        batch: &mut Batch,
        input_end: usize,
        parsed: &mut usize,
    ) -> Parse<Option<u64>> {
        let Batch {
            bytes,
            cells,
            calls,
            ..
        } = batch;
        let mut cursor = Cursor {
            bytes: &bytes[..input_end],
            at: *parsed,
        };
        while cells.len() < BATCH_CELLS || *parsed == 0 {
            let mut entry = match cursor.byte()? {
                ENTER => {
                    let entry = self.parser.enter(&mut cursor, cells, self.next_no)?;
                    self.next_no += 1;
                    *parsed = cursor.at;
                    // Nearly always, the call's own leave event comes next.
                    if !matches!((cursor.byte(), cursor.uint()), (Ok(LEAVE), Ok(no)) if no == entry.no)
                    {
                        cursor.at = *parsed;
                        self.open.insert(entry.no, entry);
                        let open = (self.open.len() + self.parked.len()) as u64;
                        within("the number of calls in progress", open, MAX_OPEN_CALLS)?;
                        continue;
                    }
                    entry
                }
                LEAVE => {
                    let no = cursor.uint()?;
                    match self.open.remove(&no) {
                        Some(entry) => entry,
                        None if self.parked.contains_key(&no) => return Ok(Some(no)),
                        None => return Err(unknown("call to leave", no)),
                    }
                }
                other => return Err(unknown("event", other.into())),
            };
            let entered = entry;
            if let Err(stop) = self.parser.details(&mut cursor, cells, &mut entry) {
                self.open.insert(entered.no, entered);
                return Err(stop);
            }
            calls.push(entry);
            *parsed = cursor.at;
        }
        Ok(None)
    }

    fn park_open_calls(&mut self, batch: &Batch) {
        while let Some((no, entry)) = self.open.pop_first() {
            let mut values = Batch::default();
            self.parked.insert(no, (values.adopt(batch, entry), values));
        }
    }

    fn finish(&mut self, batch: &mut Batch, end: End) {
        self.finished = true;
        // Half a leave event may have left its call with half its outputs.
        let mut tail = Cursor {
            bytes: &self.tail,
            at: 0,
        };
        let broken_call = match (tail.byte(), tail.uint()) {
            (Ok(LEAVE), Ok(no)) => self.parked.remove(&no).map(|_| no),
            _ => None,
        };
        while let Some((_, (entry, values))) = self.parked.pop_first() {
            let mut entry = batch.adopt(&values, entry);
            entry.incomplete = true;
            batch.calls.push(entry);
        }
        self.failure = match end {
            End::Clean => None,
            End::Io(error) => Some(Error::Io(error)),
            End::Damaged(damage) => Some(Error::Damaged {
                call: broken_call.unwrap_or(self.next_no),
                offset: self.parser.origin,
                damage,
            }),
        };
    }
}
