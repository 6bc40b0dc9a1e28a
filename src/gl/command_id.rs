//! A command by its place in the table, and how that is found from a name.

use std::borrow::Cow;

use bytemuck::{CheckedBitPattern, NoUninit};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::Command;
use super::generated::COMMANDS;

/// A command's place in the table. That changes with the registry, so files get its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, NoUninit, CheckedBitPattern)]
#[repr(transparent)]
pub struct CommandId(u16);

impl Serialize for CommandId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match serializer.is_human_readable() {
            true => serializer.serialize_str(self.name()),
            false => serializer.serialize_u16(self.0),
        }
    }
}

impl<'de> Deserialize<'de> for CommandId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let found = match deserializer.is_human_readable() {
            true => Self::find(&Cow::<str>::deserialize(deserializer)?),
            false => {
                Some(Self(u16::deserialize(deserializer)?)).filter(|id| id.index() < COMMANDS.len())
            }
        };
        found.ok_or_else(|| de::Error::custom("unknown GL function"))
    }
}

impl CommandId {
    pub fn find(name: &str) -> Option<Self> {
        let index = COMMANDS.binary_search_by_key(&name, |command| command.name);
        index.ok().map(|index| Self(index as u16))
    }

    pub fn all() -> impl ExactSizeIterator<Item = Self> {
        (0..COMMANDS.len() as u16).map(Self)
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0.into()
    }

    /// The names of its parameters.
    pub fn parameters(self) -> impl Iterator<Item = &'static str> {
        self.command()
            .parameters
            .iter()
            .map(|parameter| parameter.name)
    }

    /// The versions and extensions that have it.
    pub fn providers(self) -> impl Iterator<Item = &'static str> {
        self.command().providers()
    }

    #[inline]
    pub fn name(self) -> &'static str {
        self.command().name
    }

    #[inline]
    pub(crate) fn command(self) -> &'static Command {
        &COMMANDS[self.index()]
    }
}

impl Command {
    /// The other commands that do the same with the same arguments, the core one first.
    pub(super) fn equivalents(&self) -> impl Iterator<Item = &'static Self> {
        // The registry lists no alias where only the rules for errors differ, as in GLES 1's
        // framebuffer objects.
        let root = |command: &Self| command.alias.unwrap_or(command.stem());
        let types = |command: &Self| {
            command
                .parameters
                .iter()
                .map(|each| (each.base, each.shape))
        };
        let name = root(self);
        let core = CommandId::find(name).map(CommandId::command);
        let siblings = COMMANDS.iter().filter(move |other| {
            (other.alias.is_some() || other.name.starts_with(name)) && root(other) == name
        });
        core.into_iter()
            .chain(siblings)
            .filter(move |other| types(other).eq(types(self)))
    }
}
