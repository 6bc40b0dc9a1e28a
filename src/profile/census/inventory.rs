//! Follows each texture, buffer, renderbuffer and program from its making to its deletion.

use rustc_hash::FxHashMap;

use crate::gl::{Class, format_name};
use crate::profile::{Resource, ResourceKind};
use crate::state::{Access, Effects, Follower, Kind, Object, ObjectId, Part, Space, State};

#[derive(Default)]
pub struct Inventory {
    resources: Vec<Resource>,
    /// Into those, by object.
    indices: Vec<Option<u32>>,
    /// The objects of each share group that is not gone.
    groups: FxHashMap<ObjectId, Vec<ObjectId>>,
    /// The calls that compiled each shader, until a link takes them.
    compiles: FxHashMap<ObjectId, Vec<u64>>,
    /// Whether EGL has been told to make desktop contexts, and whether it has made a GLES one.
    is_desktop_api: bool,
    is_es: bool,
}

fn kind(object: &Object) -> Option<ResourceKind> {
    match object.space {
        Space::Gl(Class::Texture) => Some(ResourceKind::Texture),
        Space::Gl(Class::Buffer) => Some(ResourceKind::Buffer),
        Space::Gl(Class::Renderbuffer) => Some(ResourceKind::Renderbuffer),
        Space::Gl(Class::Program) if object.linked_by.is_some() => Some(ResourceKind::Program),
        _ => None,
    }
}

fn shape(object: &Object) -> Option<String> {
    let base = object.storage.base()?;
    let layers = if object.target == Some(glow::TEXTURE_CUBE_MAP) {
        6
    } else {
        base.depth
    };
    let mut shape = base.size.to_string();
    if layers > 1 {
        shape += &format!("x{layers}");
    }
    if base.samples > 1 {
        shape += &format!(", {} samples", base.samples);
    }
    if object.storage.has_mipmaps {
        shape += ", mipmaps";
    }
    Some(shape)
}

impl Inventory {
    pub fn len(&self) -> usize {
        self.resources.len()
    }

    /// Leaves out what was deleted before a call.
    pub fn finish(mut self, first_call: u64) -> Vec<Resource> {
        self.resources.retain(|resource| {
            resource
                .deleted_by
                .is_none_or(|deletion| deletion >= first_call)
        });
        self.resources
    }

    #[inline]
    fn get(&mut self, id: ObjectId) -> Option<&mut Resource> {
        let index = (*self.indices.get(id.0 as usize)?)?;
        Some(&mut self.resources[index as usize])
    }

    /// Brings an object's entry up to date, and makes one if it has none.
    fn update(&mut self, state: &State, id: ObjectId, call: u64) -> Option<&mut Resource> {
        let object = state.object(id);
        let kind = kind(object)?;
        let bytes = object.bytes(self.is_es);
        if self.get(id).is_none() && (bytes > 0 || kind == ResourceKind::Program) {
            self.indices
                .resize(self.indices.len().max(id.0 as usize + 1), None);
            self.indices[id.0 as usize] = Some(self.resources.len() as u32);
            self.groups.entry(state.share_group()).or_default().push(id);
            self.resources.push(Resource {
                kind,
                number: object.name as u32,
                label: None,
                shape: None,
                format: None,
                call,
                sizes: Vec::new(),
                deleted_by: None,
                last_use: None,
                is_target: false,
                build_calls: Vec::new(),
            });
        }
        let resource = self.get(id)?;
        resource.label.clone_from(&object.label);
        if resource.bytes_at(u64::MAX) != bytes && resource.deleted_by.is_none() {
            resource.sizes.push((call, bytes));
            resource.shape = shape(object);
            resource.format = object
                .storage
                .base()
                .map(|base| format_name(base.internal_format));
        }
        Some(resource)
    }

    fn delete(&mut self, id: ObjectId, call: u64) {
        if let Some(resource) = self
            .get(id)
            .filter(|resource| resource.deleted_by.is_none())
        {
            resource.deleted_by = Some(call);
            resource.sizes.push((call, 0));
        }
    }

    fn build(&mut self, state: &State, effects: &Effects, id: ObjectId) {
        let no = effects.call.no();
        let shaders = effects.accesses.iter().filter_map(|access| {
            if let Access::Uses(shader) = access {
                Some(shader)
            } else {
                None
            }
        });
        let mut calls: Vec<u64> = shaders
            .filter_map(|shader| self.compiles.remove(shader))
            .flatten()
            .collect();
        calls.push(no);
        match self.update(state, id, no) {
            Some(program) => program.build_calls.append(&mut calls),
            None => self.compiles.entry(id).or_default().push(no),
        }
    }

    fn follow_window_system(&mut self, state: &State, effects: &Effects) {
        const EGL_OPENGL_API: u64 = 0x30a2;
        match effects.call.name() {
            "eglBindAPI" => self.is_desktop_api = effects.call.argument(0).bits() == EGL_OPENGL_API,
            "eglCreateContext" => self.is_es = !self.is_desktop_api,
            name if name.contains("Context")
                || name.contains("Current")
                || name == "eglReleaseThread" =>
            {
                let gone: Vec<_> = self
                    .groups
                    .extract_if(|group, _| state.is_gone(*group))
                    .flat_map(|(_, objects)| objects)
                    .collect();
                gone.into_iter()
                    .for_each(|id| self.delete(id, effects.call.no()));
            }
            _ => {}
        }
    }
}

impl Follower for Inventory {
    #[inline]
    fn follow(&mut self, state: &State, effects: &Effects) {
        match effects.kind {
            Kind::Asks | Kind::Vertex | Kind::Sets(_) => return,
            Kind::Window => return self.follow_window_system(state, effects),
            _ => {}
        }
        let no = effects.call.no();
        // Linking a program and generating a texture's levels read it, and are no use of it.
        let prepares = |access: &Access| matches!(access, Access::Sets(cell, _) | Access::Paints(cell, _) if matches!(cell.key.part, Part::Build | Part::Mipmaps));
        let is_preparing =
            matches!(effects.kind, Kind::Builds) && effects.accesses.iter().any(prepares);
        for access in effects.accesses {
            let (used, is_target) = match *access {
                Access::Ends(cell) if cell.key.part == Part::Existence => {
                    self.delete(cell.object, no);
                    continue;
                }
                Access::Sets(cell, _) if cell.key.part == Part::Build => {
                    self.build(state, effects, cell.object);
                    continue;
                }
                Access::Sets(cell, _) | Access::Paints(cell, _)
                    if matches!(cell.key.part, Part::Storage | Part::Mipmaps | Part::Label) =>
                {
                    self.update(state, cell.object, no);
                    continue;
                }
                // One call can make a program and link it.
                Access::Sets(cell, _)
                    if cell.key.part == Part::Existence
                        && state.object(cell.object).linked_by.is_some() =>
                {
                    self.build(state, effects, cell.object);
                    continue;
                }
                Access::Uses(object) if !is_preparing => (object, false),
                Access::Paints(cell, _) | Access::Passes(cell) => {
                    (cell.object, matches!(effects.kind, Kind::Renders))
                }
                // Whatever a call does that the model does not know, such as making a view or a
                // handle, is a use.
                Access::Needs(cell) if matches!(effects.kind, Kind::Unknown) => {
                    (cell.object, false)
                }
                _ => continue,
            };
            if let Some(resource) = self.get(used) {
                resource.last_use = Some(no);
                resource.is_target |= is_target && resource.kind != ResourceKind::Buffer;
            }
        }
    }
}
