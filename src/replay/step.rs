//! One call on its way to the driver.

use super::rule::Rule;
use super::scratch::Scratch;
use super::{Context, Field, Operation};
use crate::gl::{Class, Command, CommandId, Fields, Slots, Type};
use crate::trace::{Call, Value};

/// A command, with the rule for each of its parameters.
pub(super) struct Prototype {
    pub id: CommandId,
    pub command: &'static Command,
    pub stem: &'static str,
    pub rules: Box<[Rule]>,
    pub fields: Fields,
    /// The class of the object that it returns.
    pub result: Option<Class>,
}

/// A GL call, with its arguments ready for the driver.
pub struct Step<'a> {
    pub call: Call<'a>,
    pub context: &'a mut Context,
    /// The command's, unless this call does less: a texture image without pixels uploads nothing.
    pub operation: Operation,
    /// The bytes that it uploads or reads back, where that is known.
    pub bytes: u64,
    pub reads_client_arrays: bool,
    pub(super) prototype: &'a Prototype,
    /// The arguments as the driver gets them.
    pub(super) slots: &'a mut Slots,
    pub(super) scratch: &'a mut Scratch,
    pub(super) result: u64,
}

impl<'a> Step<'a> {
    #[inline]
    pub fn command(&self) -> CommandId {
        self.prototype.id
    }

    /// The command's name without its vendor suffix.
    #[inline]
    pub fn stem(&self) -> &'static str {
        self.prototype.stem
    }

    /// An integer argument as the driver gets it, so with live names.
    #[inline]
    pub fn integer_at(&self, position: usize) -> i64 {
        let slot = self.slots[position];
        match self.prototype.command.parameters[position].base {
            Type::I32 => (slot as i32).into(),
            Type::U32 => (slot as u32).into(),
            _ => slot as i64,
        }
    }

    #[inline]
    pub fn word_at(&self, position: usize) -> u32 {
        self.slots[position] as u32
    }

    /// Gives the driver another object than the trace names.
    pub(crate) fn substitute(&mut self, position: usize, name: u32) {
        assert_eq!(self.prototype.command.parameters[position].base, Type::U32);
        self.slots[position] = name.into();
    }

    #[inline]
    pub fn integer(&self, field: Field) -> Option<i64> {
        self.position(field)
            .map(|position| self.integer_at(position))
    }

    /// An enum or a name; 0 if the command has no such parameter.
    #[inline]
    pub fn word(&self, field: Field) -> u32 {
        self.position(field)
            .map_or(0, |position| self.word_at(position))
    }

    /// A count or a size. The driver reads nothing for a negative one, so that is 0.
    #[inline]
    pub fn amount(&self, field: Field) -> Option<u64> {
        self.integer(field).map(|value| value.max(0) as u64)
    }

    /// An argument as it was recorded; missing if the command has no such parameter.
    #[inline]
    pub fn recorded(&self, field: Field) -> Value<'a> {
        self.call
            .argument(self.position(field).unwrap_or(usize::MAX))
    }

    #[inline]
    pub(super) fn position(&self, field: Field) -> Option<usize> {
        self.prototype.fields.position(field)
    }

    #[inline]
    pub(super) fn set(&mut self, field: Field, slot: u64) {
        if let Some(position) = self.position(field) {
            self.slots[position] = slot;
        }
    }
}
