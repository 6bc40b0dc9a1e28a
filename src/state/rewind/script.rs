//! A short trace of glprof's own making.

use crate::gl::CommandId;
use crate::state::history::SavedCall;
use crate::state::{ObjectId, State};
use crate::trace::{Batch, NEWEST_VERSION, OwnedValue, Reader, Writer};

/// Its calls are made on a thread that no recording has, so that they leave the others' contexts
/// current.
pub const SCRIPT_THREAD: u32 = u32::MAX;

pub(super) struct Script<'a> {
    state: &'a State,
    context: Option<ObjectId>,
    calls: Vec<SavedCall>,
}

impl<'a> Script<'a> {
    pub fn new(state: &'a State) -> Self {
        Self {
            state,
            context: None,
            calls: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    /// A call in a context that has never been current is left out.
    pub fn add(&mut self, context: ObjectId, call: SavedCall) {
        if self.context != Some(context) {
            let known = self
                .state
                .contexts
                .iter()
                .find(|each| each.object == context);
            let Some(make_current) = known.and_then(|known| known.made_current_by.as_deref())
            else {
                return;
            };
            self.calls.push(make_current.clone());
            self.context = Some(context);
        }
        self.calls.push(call);
    }

    pub fn add_values(&mut self, context: ObjectId, name: &str, arguments: Vec<OwnedValue>) {
        self.add(
            context,
            SavedCall {
                name: name.into(),
                arguments,
                result: OwnedValue::Missing,
            },
        );
    }

    pub fn add_words(&mut self, context: ObjectId, name: &str, arguments: &[u32]) {
        self.add_values(
            context,
            name,
            arguments
                .iter()
                .map(|word| OwnedValue::from(*word))
                .collect(),
        );
    }

    pub fn batches(&self) -> Vec<Batch> {
        const SOUND: &str = "a trace in memory can be written and read";
        let mut writer = Writer::new(Vec::new(), NEWEST_VERSION, &[]).expect(SOUND);
        for call in &self.calls {
            let names = CommandId::find(&call.name)
                .into_iter()
                .flat_map(CommandId::parameters)
                .chain(std::iter::repeat(""));
            let arguments: Vec<_> = names.zip(call.arguments.iter().cloned()).collect();
            let no = writer.enter(SCRIPT_THREAD, &call.name, &arguments, false);
            writer.leave(no, &[], &call.result).expect(SOUND);
        }
        let Ok(mut reader) = Reader::new(std::io::Cursor::new(writer.finish().expect(SOUND)))
        else {
            return Vec::new();
        };
        let next = || {
            let mut batch = Batch::default();
            reader
                .read(&mut batch)
                .is_ok_and(|more| more)
                .then_some(batch)
        };
        std::iter::from_fn(next).collect()
    }
}
