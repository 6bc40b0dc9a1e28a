//! Applies a command's rules: recorded values become slots, and new names are learned afterwards.

use super::rule::{Count, Rule};
use super::special::uniforms;
use super::warning::{Handled, needless, refuse, require};
use super::{Field, Step};
use crate::gl::{Class, Type};
use crate::trace::{Value, View};

/// The most memory that is set aside for the driver to write to.
const MAX_OUTPUT: u64 = 1 << 31;

/// What a pointer argument held in the recording.
pub(super) enum Pointer<'a> {
    Memory(&'a [u8]),
    /// An offset into a buffer, null, or an address whose contents the tracer did not keep.
    Number(u64),
}

impl<'a> From<Value<'a>> for Pointer<'a> {
    #[inline]
    fn from(value: Value<'a>) -> Self {
        value
            .bytes()
            .map_or_else(|| Self::Number(value.bits()), Self::Memory)
    }
}

#[cold]
pub(super) fn unrecorded<T>(address: u64) -> Handled<T> {
    match address {
        0 => refuse("its pointer is null, and no buffer is bound"),
        _ => refuse("its pointer is an address in the recorded process, and no buffer is bound"),
    }
}

impl Step<'_> {
    /// Fills the slots.
    #[inline]
    pub(super) fn convert(&mut self) -> Handled {
        let rules = &self.prototype.rules;
        for (position, (rule, value)) in rules.iter().zip(self.call.arguments()).enumerate() {
            self.slots[position] = match rule.number(value) {
                Some(number) => number,
                None => self.convert_one(position, *rule, value)?,
            };
        }
        Ok(())
    }

    fn convert_one(&mut self, position: usize, rule: Rule, value: Value) -> Handled<u64> {
        let null = || matches!(value.view(), View::Null);
        Ok(match rule {
            Rule::Integer | Rule::Float | Rule::Double | Rule::Claimed => 0,
            Rule::Name(class) => self.live_name(class, value.bits())?,
            Rule::NameOfKind(kind) => {
                match Class::of_kind(self.call.argument(kind.into()).bits() as u32) {
                    Some(class) => self.live_name(class, value.bits())?,
                    None => value.bits(),
                }
            }
            Rule::DeletedName(class) => match self.context.name_to_delete(class, value.bits()) {
                0 => return needless(),
                live => live,
            },
            Rule::Location => uniforms::live_location(self, value.bits() as i32) as u64,
            Rule::OptionalArray(..) if null() => 0,
            Rule::Names(class, _)
                if null() && class != Class::BindlessHandle && class != Class::Program =>
            {
                0
            }
            Rule::Array(base, count) | Rule::OptionalArray(base, count) => {
                self.array(position, base, self.count(count))?
            }
            Rule::Names(class, count) | Rule::DeletedNames(class, count) => {
                require("names", value.elements().len(), self.count(count))?;
                let wide = class == Class::BindlessHandle;
                self.scratch.room(position, 8 * value.elements().len());
                for (index, name) in value.elements().enumerate() {
                    let live = match rule {
                        Rule::Names(..) => self.live_name(class, name.bits())?,
                        _ => self.context.name_to_delete(class, name.bits()),
                    };
                    match wide {
                        true => self.scratch.elements(position, index + 1)[index] = live,
                        false => self.scratch.elements(position, index + 1)[index] = live as u32,
                    }
                }
                self.scratch.room(position, 0).as_mut_ptr() as u64
            }
            Rule::NewNames(_, count) => {
                require("names", value.elements().len(), self.count(count))?;
                self.output(position, 4 * self.count(count))?
            }
            Rule::Output(base, count) => self.output(
                position,
                self.count(count).saturating_mul(base.size() as u64),
            )?,
            Rule::Text(length) => {
                let length = length.map_or(0, |length| self.count(Count::Counted(length, 1)));
                match value.bytes() {
                    None if self.stem().contains("Label") => 0,
                    None => return unrecorded(value.bits()),
                    Some(text) => {
                        require("characters", text.len(), length.saturating_sub(1))?;
                        self.scratch.copy(position, text)
                    }
                }
            }
            Rule::Texts(count) => {
                require("strings", value.elements().len(), self.count(count))?;
                self.texts(
                    position,
                    value
                        .elements()
                        .map(|text| text.bytes().unwrap_or_default()),
                )
            }
            Rule::TextLengths(texts) => {
                let texts = self.call.argument(texts.into()).elements();
                self.scratch.fill(
                    position,
                    texts.map(|text| text.bytes().map_or(0, <[u8]>::len) as i32),
                )
            }
            Rule::Bytes(count) => self.memory(value, self.count(count))?,
        })
    }

    /// A count is read from the trace, since it may come after its array.
    #[inline]
    fn count(&self, count: Count) -> u64 {
        match count {
            Count::Fixed(count) => count.into(),
            Count::ByName => 1,
            Count::Counted(position, times) => {
                let bits = self.call.argument(position.into()).bits();
                let value = match self.prototype.command.parameters[usize::from(position)].base {
                    Type::I32 => (bits as i32).max(0) as u64,
                    Type::U32 => (bits as u32).into(),
                    _ => (bits as i64).max(0) as u64,
                };
                value.saturating_mul(times.into())
            }
        }
    }

    fn live_name(&mut self, class: Class, recorded: u64) -> Handled<u64> {
        match self
            .context
            .live_name(class, recorded, self.prototype.command)
        {
            Some(live) => Ok(live),
            None => refuse("its sync object or handle was never made, or has been deleted"),
        }
    }

    /// The recorded array at a position, of which the driver reads `needed` elements.
    #[inline]
    pub(super) fn array(&mut self, position: usize, base: Type, needed: u64) -> Handled<u64> {
        let value = self.call.argument(position);
        let elements = value.elements();
        if elements.len() == 0
            && let Some(bytes) = value.bytes()
        {
            require("elements", bytes.len() / base.size(), needed)?;
            return Ok(self.scratch.copy(position, bytes));
        }
        require("elements", elements.len(), needed)?;
        Ok(self.scratch.numbers(position, base, elements))
    }

    /// The address of recorded memory, of which the driver reads `needed` bytes during the call.
    pub(super) fn memory(&self, value: Value, needed: u64) -> Handled<u64> {
        match Pointer::from(value) {
            Pointer::Memory(bytes) => {
                require("bytes", bytes.len(), needed).map(|()| bytes.as_ptr() as u64)
            }
            Pointer::Number(_) if needed == 0 => Ok(0),
            Pointer::Number(address) => unrecorded(address),
        }
    }

    /// The address of `length` bytes for the driver to write to.
    pub(super) fn output(&mut self, position: usize, length: u64) -> Handled<u64> {
        if length > MAX_OUTPUT {
            return refuse(format!(
                "it writes {length} bytes, past the limit of {MAX_OUTPUT}"
            ));
        }
        Ok(self.scratch.room(position, length as usize).as_mut_ptr() as u64)
    }

    pub(super) fn output_data(&mut self, length: u64) -> Handled {
        let position = self.position(Field::Data).unwrap_or_default();
        self.slots[position] = self.output(position, length)?;
        Ok(())
    }

    /// The address of an array of terminated copies of these strings.
    pub(super) fn texts<'t>(
        &mut self,
        position: usize,
        texts: impl Iterator<Item = &'t [u8]>,
    ) -> u64 {
        let joined = &mut self.scratch.texts;
        joined.clear();
        let mut starts = Vec::new();
        for text in texts {
            starts.push(joined.len());
            joined.extend_from_slice(text);
            joined.push(0);
        }
        let base = joined.as_ptr() as usize;
        self.scratch
            .fill(position, starts.iter().map(|start| base + start))
    }

    /// Notes the names that the call has created or deleted.
    pub(super) fn learn_names(&mut self) {
        for (position, (rule, value)) in self
            .prototype
            .rules
            .iter()
            .zip(self.call.arguments())
            .enumerate()
        {
            match *rule {
                Rule::NewNames(class, count) => {
                    let count = self.count(count) as usize;
                    for (recorded, live) in value
                        .elements()
                        .zip(self.scratch.elements::<u32>(position, count))
                    {
                        self.context
                            .add_name(class, recorded.bits(), (*live).into());
                    }
                }
                Rule::DeletedNames(class, count) => {
                    let deleted = value.elements().take(self.count(count) as usize);
                    deleted.for_each(|name| self.context.remove_name(class, name.bits()));
                }
                Rule::DeletedName(class) => self.context.remove_name(class, value.bits()),
                _ => {}
            }
        }
        if let Some(class) = self.prototype.result {
            self.context
                .add_name(class, self.call.result().bits(), self.result);
        }
    }
}
