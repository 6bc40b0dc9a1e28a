//! Follows shader sources into the programs that they are linked to. All names are the recorded ones.

use rustc_hash::FxHashMap;

use crate::gl::{Source, Stage};
use crate::replay::{ContextId, Step};
use crate::trace::Value;

/// A share group and a name in it.
pub type Key = (ContextId, u32);

#[derive(Default)]
pub struct Linker {
    shaders: FxHashMap<Key, Source>,
    attached: FxHashMap<Key, Vec<u32>>,
    /// What each program had when it was last linked.
    pub linked: FxHashMap<Key, Vec<Source>>,
}

fn joined(parts: Value) -> String {
    let bytes: Vec<u8> = parts.elements().chain([parts]).filter_map(Value::bytes).flatten().copied().collect();
    String::from_utf8_lossy(&bytes).replace('\0', "")
}

impl Linker {
    pub fn follows(stem: &str) -> bool {
        ["Shader", "Program", "AttachObject", "DetachObject"].iter().any(|part| stem.contains(part))
            && !stem.contains("Uniform")
            && !stem.starts_with("glUse")
    }

    /// Gives the program that the call has made or linked.
    pub fn follow(&mut self, step: &Step) -> Option<Key> {
        let (call, group) = (step.call, step.context.share_group());
        let [first, second, result] =
            [call.argument(0), call.argument(1), call.result()].map(|value| value.bits() as u32);
        match step.stem() {
            "glCreateShader" | "glCreateShaderObject" => {
                self.shaders.insert((group, result), Source { stage: Stage::from_gl(first)?, text: String::new() });
            }
            "glShaderSource" => self.shaders.get_mut(&(group, first))?.text = joined(call.argument(2)),
            "glCreateProgram" | "glCreateProgramObject" => {
                self.attached.remove(&(group, result));
                self.linked.remove(&(group, result));
                return Some((group, result));
            }
            "glAttachShader" | "glAttachObject" => self.attached.entry((group, first)).or_default().push(second),
            "glDetachShader" | "glDetachObject" => {
                self.attached.get_mut(&(group, first))?.retain(|shader| *shader != second)
            }
            "glLinkProgram" | "glProgramBinary" => {
                let shaders = self.attached.get(&(group, first)).into_iter().flatten();
                let mut sources: Vec<_> =
                    shaders.filter_map(|shader| self.shaders.get(&(group, *shader)).cloned()).collect();
                sources.sort_by_key(|source| (source.stage != Stage::Vertex, source.stage == Stage::Fragment));
                self.linked.insert((group, first), sources);
                return Some((group, first));
            }
            "glCreateShaderProgram" | "glCreateShaderProgramv" => {
                let text = joined(call.arguments().last()?);
                self.linked.insert((group, result), vec![Source { stage: Stage::from_gl(first)?, text }]);
                return Some((group, result));
            }
            _ => {}
        }
        None
    }
}
