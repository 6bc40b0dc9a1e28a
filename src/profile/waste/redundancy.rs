//! Finds the calls that a replay could do without, from the trace alone.
//!
//! It errs on the side of keeping. A value is known only from the moment that a call sets it, and
//! is forgotten at any call that might change it, and at every change of thread or context.

use rustc_hash::FxHashMap;

use crate::gl::CommandId;
use crate::replay::Support;
use crate::trace::{Call, Value, View};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Needless {
    /// It sets state to what it is already.
    Redundant,
    /// It only asks.
    Query,
}

/// Pieces of state that no command can change without one of these words in its name.
/// For each: those words, and the commands that are followed, with how many arguments pick the value.
const FAMILIES: [(&str, &str); 17] = [
    ("Enable Disable InterleavedArrays BindVertexArray", "glEnable:1 glDisable:1"),
    ("Enable Disable InterleavedArrays BindVertexArray", "glEnableClientState:1 glDisableClientState:1"),
    ("Enable Disable BindVertexArray", "glEnableVertexAttribArray:1 glDisableVertexAttribArray:1"),
    ("BindTexture BindMultiTexture", "glBindTexture:1"),
    ("BindBuffer BindVertexArray BindTransformFeedback", "glBindBuffer:1"),
    ("BindVertexArray", "glBindVertexArray:0"),
    ("BindSampler", "glBindSampler:1"),
    ("UseProgram ActiveProgram UseShaderProgram", ""),
    ("Uniform ActiveShaderProgram BindProgramPipeline", "glUniform*:1"),
    ("BlendFunc", "glBlendFunc:0 glBlendFuncSeparate:0"),
    ("BlendEquation", "glBlendEquation:0 glBlendEquationSeparate:0"),
    ("ColorMask", "glColorMask:0"),
    // A replay sizes its window by these, and then resets the scissor box.
    ("Viewport Framebuffer", "glViewport:0"),
    ("Scissor Viewport Framebuffer", "glScissor:0"),
    ("PixelStore", "glPixelStorei:1"),
    ("TexEnv", "glTexEnvi:2 glTexEnvf:2"),
    (
        "StencilFunc StencilOp StencilMask StencilFace PolygonOffset ClearColor ClearDepth AlphaFunc LineWidth",
        "glDepthFunc:0 glDepthMask:0 glCullFace:0 glFrontFace:0 glShadeModel:0 glMatrixMode:0 glClearColor:0 glClearDepth:0 \
         glAlphaFunc:0 glLineWidth:0 glPolygonOffset:0 glStencilFunc:0 glStencilOp:0 glStencilMask:0",
    ),
];
const CAPABILITIES: usize = 0;
const CLIENT_STATES: usize = 1;
const TEXTURES: usize = 3;
const PROGRAM: usize = 7;
const UNIFORMS: usize = 8;
const ENVIRONMENT: usize = 15;
const SINGLES: usize = 16;

/// Commands after which nothing is known.
const BARRIERS: &str = "glPopAttrib glPopClientAttrib glCallList glNewList glEndList glDelete glLink glProgramBinary \
                        glClientAttribDefault glPushClientAttribDefault glEGLImage";
const WINDOW_QUERIES: &str =
    "ProcAddress GetCurrent QueryString QueryExtension GetClientString QueryServerString QueryVersion GetError";

#[derive(Clone, Copy)]
enum Effect {
    Query,
    Barrier,
    /// It may change the families whose bits are set.
    Other(u32),
    Sets {
        family: usize,
        keys: usize,
        disturbs: u32,
    },
    /// It picks the unit or the program that other state belongs to.
    Selects(usize),
}

#[derive(Default)]
pub struct Redundancy {
    /// By function index.
    effects: Vec<Option<Effect>>,
    /// For each family: the function and the arguments that last set each value.
    known: [FxHashMap<[u64; 3], Vec<u64>>; FAMILIES.len()],
    /// The texture unit, the client's texture unit and the program.
    selectors: [Option<u64>; 3],
    thread: u32,
    in_list: bool,
    in_primitive: bool,
    scratch: Vec<u64>,
}

impl Effect {
    fn of(call: Call) -> Self {
        let name = call.name();
        let Some(id) = CommandId::find(name) else {
            return match name {
                "memcpy" => Self::Other(0),
                _ if call.function().role.api.is_some()
                    && WINDOW_QUERIES.split(' ').any(|part| name.contains(part)) =>
                {
                    Self::Query
                }
                _ if call.function().role.ends_frame => Self::Other(0),
                _ => Self::Barrier,
            };
        };
        let stem = id.command().stem();
        // apitrace learns of mappings from the queries for pointers.
        if Support::of(id) == Support::Needless
            && (stem.starts_with("glGet") || stem.starts_with("glIs"))
            && !stem.contains("Pointer")
        {
            return Self::Query;
        }
        if BARRIERS.split(' ').any(|prefix| stem.starts_with(prefix)) {
            return Self::Barrier;
        }
        if let Some(selector) = ["glActiveTexture", "glClientActiveTexture", "glUseProgram"]
            .iter()
            .position(|each| stem.trim_end_matches("Object") == *each)
        {
            return Self::Selects(selector);
        }
        let plain_uniform =
            stem.strip_prefix("glUniform").is_some_and(|rest| rest.starts_with(['1', '2', '3', '4', 'M']));
        let followed = |entry: &str| {
            let (command, keys) = entry.split_once(':')?;
            (command == stem || (command == "glUniform*" && plain_uniform)).then(|| keys.parse().ok())?
        };
        let sets =
            FAMILIES.iter().enumerate().find_map(|(family, row)| Some((family, row.1.split(' ').find_map(followed)?)));
        let touches = |family: &usize| {
            !stem.starts_with("glGet") && FAMILIES[*family].0.split(' ').any(|word| stem.contains(word))
        };
        // The three kinds of enabling are told apart by their arguments.
        let apart =
            |family: &usize| sets.is_some_and(|(own, _)| own == *family || (own < TEXTURES && *family < TEXTURES));
        let disturbs =
            (0..FAMILIES.len()).filter(touches).filter(|family| !apart(family)).map(|family| 1 << family).sum();
        sets.map_or(Self::Other(disturbs), |(family, keys)| Self::Sets { family, keys, disturbs })
    }
}

fn flatten(value: Value, words: &mut Vec<u64>) {
    match value.machine().view() {
        View::Array(elements) => elements.for_each(|element| flatten(element, words)),
        View::Float(_) | View::Double(_) => words.push(value.double().to_bits()),
        View::Blob(bytes) | View::String(bytes) => words.extend(bytes.iter().map(|byte| u64::from(*byte))),
        _ => words.push(value.bits()),
    }
}

impl Redundancy {
    /// To be given every call, in order.
    pub fn judge(&mut self, call: Call) -> Option<Needless> {
        let index = call.function_index();
        self.effects.resize(self.effects.len().max(index + 1), None);
        let effect = *self.effects[index].get_or_insert_with(|| Effect::of(call));
        if std::mem::replace(&mut self.thread, call.thread()) != call.thread() {
            self.forget(u32::MAX);
        }
        match effect {
            Effect::Query if call.is_fake() => {}
            Effect::Query => {
                // The call before an error may not have set what it says.
                if call.name() == "glGetError" && call.result().bits() != 0 {
                    self.forget(u32::MAX);
                }
                return Some(Needless::Query);
            }
            Effect::Barrier => {
                self.in_list = call.name() == "glNewList" || (self.in_list && call.name() != "glEndList");
                self.forget(u32::MAX);
            }
            Effect::Other(0) if call.arguments().len() <= 1 => {
                self.in_primitive = call.name() == "glBegin" || (self.in_primitive && call.name() != "glEnd");
            }
            Effect::Other(families) => self.forget(families),
            _ if self.in_list || self.in_primitive => self.forget(u32::MAX),
            Effect::Selects(selector) => {
                let chosen = Some(call.argument(0).bits());
                if std::mem::replace(&mut self.selectors[selector], chosen) == chosen && !call.is_fake() {
                    return Some(Needless::Redundant);
                }
            }
            Effect::Sets { family, keys, disturbs } => {
                if self.repeats(call, family, keys) && !call.is_fake() {
                    return Some(Needless::Redundant);
                }
                self.forget(disturbs);
            }
        }
        None
    }

    #[inline]
    fn forget(&mut self, families: u32) {
        if families == 0 {
            return;
        }
        if families >> PROGRAM & 1 != 0 {
            self.selectors[2] = None;
        }
        if families == u32::MAX {
            self.selectors = [None; 3];
        }
        let chosen = self
            .known
            .iter_mut()
            .enumerate()
            .filter(|(family, known)| families >> family & 1 != 0 && !known.is_empty());
        chosen.for_each(|(_, known)| known.clear());
    }

    fn repeats(&mut self, call: Call, family: usize, keys: usize) -> bool {
        let first = call.argument(0).bits();
        let per_unit =
            matches!(first as u32, 0x0de0 | 0x0de1 | 0x806f | 0x8513 | 0x84f5 | 0x8d65 | 0x0c60..=0x0c63 | 0x8d60);
        let is_array = matches!(first as u32, 0x8074..=0x8079 | 0x8457 | 0x845e);
        // Before any call has picked one, the owner is unknown, but stays the same.
        let owner = match family {
            CAPABILITIES if is_array => {
                self.forget(1 << CLIENT_STATES);
                return false;
            }
            CAPABILITIES if per_unit => self.selectors[0],
            TEXTURES | ENVIRONMENT => self.selectors[0],
            CLIENT_STATES if first == 0x8078 => self.selectors[1],
            UNIFORMS => self.selectors[2],
            SINGLES => Some(
                call.name()
                    .trim_end_matches(char::is_uppercase)
                    .bytes()
                    .fold(0, |hash: u64, byte| hash.wrapping_mul(131) ^ u64::from(byte)),
            ),
            _ => Some(0),
        };
        // An array's elements overlap the locations after it.
        if family == UNIFORMS && call.name().contains('v') && call.argument(1).bits() != 1 {
            self.known[UNIFORMS].retain(|key, _| key[0] != owner.unwrap_or(u64::MAX) || key[1] < first);
            return false;
        }
        let key = [
            owner.unwrap_or(u64::MAX),
            if keys > 0 { first } else { 0 },
            if keys > 1 { call.argument(1).bits() } else { 0 },
        ];
        self.scratch.clear();
        self.scratch.push(call.function_index() as u64);
        call.arguments().skip(keys).for_each(|value| flatten(value, &mut self.scratch));
        let known = self.known[family].entry(key).or_default();
        let same = *known == self.scratch;
        known.clone_from(&self.scratch);
        same
    }
}
