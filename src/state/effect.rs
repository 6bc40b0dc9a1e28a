//! What kind of effect a function has, from the registry, the table of settings and its name.

use super::actions::{
    BufferAction, LegacyAction, ProgramAction, TextureAction, WorkAction, is_listed,
};
use super::settings::{SETTINGS, Setting};
use super::windows::WindowCall;
use super::{Part, Space};
use crate::gl::{Class, Command, CommandId, Field, Fields, Operation, Shape};
use crate::trace::{Call, Value};

/// Commands that change nothing which a later call could read.
const WITHOUT_EFFECT: &str = "Flush Finish WaitSync TextureBarrier BlendBarrier MemoryBarrier \
    MemoryBarrierByRegion CheckFramebufferStatus CheckNamedFramebufferStatus ValidateProgram \
    ValidateProgramPipeline ReleaseShaderCompiler PushDebugGroup PopDebugGroup PushGroupMarker \
    PopGroupMarker InsertEventMarker StringMarker DebugMessageInsert DebugMessageCallback \
    DebugMessageControl ObjectPtrLabel ClientWaitSync GetSynciv InvalidateFramebuffer \
    InvalidateSubFramebuffer InvalidateNamedFramebufferData InvalidateNamedFramebufferSubData \
    DiscardFramebuffer InvalidateBufferData InvalidateBufferSubData InvalidateTexImage \
    InvalidateTexSubImage PrioritizeTextures GenLists GenPrograms DeleteLists DeletePrograms \
    MaxShaderCompilerThreads";

pub struct Effect {
    pub action: Action,
    command: Option<(&'static Command, Fields)>,
    /// The parameters that name objects.
    pub named: Vec<(usize, Class)>,
}

pub enum Action {
    Ask,
    Nothing,
    Set(Setter),
    Vertex,
    /// With the position of the names, or `None` for the result.
    Create(Space, Option<usize>),
    Delete(Space, usize),
    Label,
    CallList,
    CallLists,
    Legacy(LegacyAction),
    Texture(TextureAction),
    Buffer(BufferAction),
    Program(ProgramAction),
    Work(WorkAction),
    Window(WindowCall),
    CopyToMapping,
    Unknown,
}

/// A command with its row in the table.
pub struct Setter {
    pub setting: &'static Setting,
    pub part: Part,
    pub variant: u8,
    /// The positions of the arguments that pick the cell, and of those that give its value.
    pub keys: Vec<usize>,
    pub values: Vec<usize>,
    /// For a command that is one of a pair, whether it turns on.
    pub enables: Option<bool>,
}

impl Setter {
    pub fn of(command: &Command) -> Option<Self> {
        let name = &command.stem()[2..];
        let (row, setting, variant) = SETTINGS.iter().enumerate().find_map(|(row, setting)| {
            Some((
                row,
                setting,
                setting
                    .commands
                    .iter()
                    .position(|list| is_listed(list, name))?,
            ))
        })?;
        let positions = |wanted: &dyn Fn(usize, &str) -> bool| -> Vec<usize> {
            let parameters = command.parameters.iter().enumerate();
            parameters
                .filter(|(position, each)| wanted(*position, each.name))
                .map(|(position, _)| position)
                .collect()
        };
        let is_binding = name.contains("Buffer") || name.contains("BindingDivisor");
        let keys = positions(&|_, name| {
            setting.keys.contains(&name) || (name == "bindingindex" && is_binding)
        });
        // What comes before the keys says whose cell it is.
        let first_value = keys
            .last()
            .map_or(usize::from(names_owner(command, setting)), |last| last + 1);
        let is_shape = |name: &str| {
            matches!(name, "count" | "transpose") && setting.part == Some(Part::Uniform)
        };
        let values = positions(&|position, name| position >= first_value && !is_shape(name));
        let enables = ["Disable", "Enable"]
            .iter()
            .position(|verb| name.starts_with(verb))
            .map(|verb| verb == 1);
        let part = setting.part.unwrap_or(Part::Other(row as u8));
        Some(Self {
            setting,
            part,
            variant: variant as u8,
            keys,
            values,
            enables,
        })
    }
}

/// Whether its first parameter is the object that it changes.
pub fn names_owner(command: &Command, setting: &Setting) -> bool {
    use super::settings::Owner;
    let first = command.parameters.first();
    let class = first.and_then(|first| command.class_of(first));
    match setting.owner {
        Owner::Texture => class == Some(Class::Texture),
        Owner::Sampler | Owner::Pipeline => true,
        Owner::Program => class == Some(Class::Program),
        Owner::VertexArray => class == Some(Class::VertexArray),
        Owner::Framebuffer => class == Some(Class::Framebuffer),
        Owner::Context | Owner::Unit | Owner::Raster | Owner::AssemblyProgram => false,
    }
}

impl Effect {
    pub fn of(call: Call) -> Self {
        let function = call.function();
        let command = CommandId::find(&function.name).map(CommandId::command);
        let Some(command) = command.filter(|_| !function.role.ends_frame) else {
            let action = match function.name.as_str() {
                "memcpy" => Action::CopyToMapping,
                _ if function.role.ends_frame => Action::Window(WindowCall::Swap),
                name if function.role.api.is_some() => {
                    WindowCall::of(name).map_or(Action::Ask, Action::Window)
                }
                _ => Action::Unknown,
            };
            return Self {
                action,
                command: None,
                named: Vec::new(),
            };
        };
        let parameters = command.parameters.iter().enumerate();
        let named = parameters
            .filter_map(|(position, each)| Some((position, command.class_of(each)?)))
            .collect();
        let mut effect = Self {
            action: Action::Unknown,
            command: Some((command, Fields::of(command))),
            named,
        };
        effect.action = effect.action_of(command);
        effect
    }

    fn action_of(&self, command: &'static Command) -> Action {
        let name = &command.stem()[2..];
        let operation = Operation::of(command);
        let made = self
            .named
            .iter()
            .find(|(position, _)| command.parameters[*position].shape == Shape::Out);
        let makes = name.starts_with("Gen") || name.starts_with("Create") || name == "FenceSync";
        None.or_else(|| is_listed(WITHOUT_EFFECT, name).then_some(Action::Nothing))
            .or_else(|| Setter::of(command).map(Action::Set))
            .or_else(|| {
                is_listed(
                    "Vertex* ArrayElement EvalCoord* EvalPoint1 EvalPoint2 End",
                    name,
                )
                .then_some(Action::Vertex)
            })
            .or_else(|| LegacyAction::of(name).map(Action::Legacy))
            .or_else(|| ProgramAction::of(name).map(Action::Program))
            .or_else(|| BufferAction::of(name).map(Action::Buffer))
            .or_else(|| TextureAction::of(name, operation).map(Action::Texture))
            .or_else(|| match name {
                "CallList" => Some(Action::CallList),
                "CallLists" => Some(Action::CallLists),
                "ObjectLabel" | "LabelObject" => Some(Action::Label),
                _ => WorkAction::of(name, operation).map(Action::Work),
            })
            .or_else(|| {
                made.filter(|_| makes)
                    .map(|(position, class)| Action::Create(Space::Gl(*class), Some(*position)))
            })
            .or_else(|| {
                command
                    .result
                    .filter(|_| makes)
                    .map(|class| Action::Create(Space::Gl(class), None))
            })
            .or_else(|| {
                let (position, class) =
                    self.named.first().filter(|_| name.starts_with("Delete"))?;
                Some(Action::Delete(Space::Gl(*class), *position))
            })
            .or_else(|| {
                // apitrace learns of mappings from the queries for pointers, and a handle is an
                // object.
                let teaches = ["Pointer", "Handle"].iter().any(|part| name.contains(part));
                let asks = ["Get", "Is", "Are"]
                    .iter()
                    .any(|verb| name.starts_with(verb));
                asks.then_some(if teaches {
                    Action::Unknown
                } else {
                    Action::Ask
                })
            })
            .unwrap_or(Action::Unknown)
    }

    /// Whether it can change what a draw uses, or anything that is known of an object.
    #[inline]
    pub fn matters_to_objects(&self) -> bool {
        match &self.action {
            Action::Ask | Action::Nothing | Action::Vertex => false,
            Action::Set(setter) => !matches!(setter.part, Part::Other(_)) || !self.named.is_empty(),
            Action::Legacy(action) => !matches!(action, LegacyAction::Matrix(_)),
            _ => true,
        }
    }

    pub fn command(&self) -> Option<&'static Command> {
        self.command.as_ref().map(|command| command.0)
    }

    /// Its name without `gl` or a vendor's suffix.
    pub fn stem(&self) -> &'static str {
        self.command().map_or("", |command| &command.stem()[2..])
    }

    #[inline]
    pub fn value<'a>(&self, call: Call<'a>, field: Field) -> Option<Value<'a>> {
        Some(call.argument(self.command.as_ref()?.1.position(field)?))
    }

    #[inline]
    pub fn word(&self, call: Call, field: Field) -> Option<u32> {
        self.value(call, field).map(|value| value.bits() as u32)
    }

    /// An argument by its name in the registry.
    pub fn argument(&self, call: Call, name: &str) -> Option<u64> {
        Some(call.argument(self.command()?.position(name)?).bits())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_in_the_table_is_in_the_registry() {
        let stems: Vec<_> = CommandId::all()
            .map(|id| &id.command().stem()[2..])
            .collect();
        let lists = SETTINGS
            .iter()
            .flat_map(|setting| setting.commands)
            .chain([&WITHOUT_EFFECT]);
        let unknown = lists
            .flat_map(|list| list.split_whitespace())
            .filter(|entry| !stems.iter().any(|stem| is_listed(entry, stem)));
        assert_eq!(unknown.collect::<Vec<_>>(), [""; 0]);
    }
}
