//! Finds the earlier calls that some frames, or one draw, need.

use std::cell::Cell as Shared;
use std::hash::{Hash, Hasher};
use std::ops::RangeInclusive;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet, FxHasher};
use serde::{Deserialize, Serialize};

use super::history::{History, Node};
use super::{Access, Cell, Effects, Follower, Key, Kind, ObjectId, Part, Space, State};
use crate::gl::Class;
use crate::trace::Call;

/// A chain of calls is taken to be needed once it is this long, so that none holds memory without
/// end.
const MAX_CHAIN: u32 = 1 << 17;
/// A link from one frame to another counts as this many.
const FRAME_LINK: u32 = 1 << 12;

/// A set of call numbers.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct CallBits(Vec<u64>);

#[derive(Debug, Clone)]
pub enum Wanted {
    Frames(Vec<RangeInclusive<u64>>),
    Call(u64),
}

/// Many programs draw over all of a target without clearing it, which only a picture can show. This
/// says what is assumed of that. Whoever assumes anything must check it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Forgetting {
    Nothing,
    /// A window's colour is drawn anew in the frames that are not wanted, and in the first of each
    /// run that is. This is for skipping draws: [`Slice::kept`] then lacks most settings.
    Windows,
    /// So is any target that is drawn to in two frames running, up to this frame.
    TargetsUpTo(u64),
}

#[derive(Debug, Default)]
pub struct Slice {
    /// Those that are wanted, and all that they need.
    pub kept: CallBits,
    /// The draws that can be left out of a replay that makes every other call.
    pub skippable: CallBits,
    /// The windows whose picture in a wanted frame rests on what was assumed.
    pub assumed_windows: FxHashSet<ObjectId>,
    /// Whether anything else does.
    pub assumes_more: bool,
}

struct Link {
    /// Call numbers: a `glBegin` stands for all up to its `glEnd`. `None` for a node that only
    /// gathers others.
    calls: Shared<Option<(u64, u64)>>,
    frame: u64,
    chain: u32,
    reads_assumed: bool,
}

struct Painted {
    node: Rc<Node<Link>>,
    /// Whether what was under it has been forgotten.
    is_assumed: bool,
}

pub struct Slicer {
    wanted: Wanted,
    forgetting: Forgetting,
    history: History<Link>,
    painted: FxHashMap<ObjectId, FxHashMap<Key, Painted>>,
    /// By context, the call that further vertices belong to.
    open: FxHashMap<Option<ObjectId>, Rc<Node<Link>>>,
    /// What every call from the list that is being run needs, since the list runs whole or not at
    /// all.
    list_needs: Option<Rc<Node<Link>>>,
    frame: u64,
    /// The trace's call, whether it is wanted, and whether it does anything but render.
    call: (u64, bool, bool),
    /// The draws and their vertices, and those of them that are the first with their shaders.
    renders: CallBits,
    warming: CallBits,
    shader_settings: FxHashMap<Cell, u64>,
    shader_hashes: FxHashMap<ObjectId, u64>,
    warm_shaders: FxHashSet<u64>,
    slice: Slice,
}

impl CallBits {
    pub fn insert(&mut self, no: u64) {
        let word = (no / 64) as usize;
        if self.0.len() <= word {
            self.0.resize(word + 1, 0);
        }
        self.0[word] |= 1 << (no % 64);
    }

    #[inline]
    pub fn contains(&self, no: u64) -> bool {
        self.0
            .get((no / 64) as usize)
            .is_some_and(|word| word >> (no % 64) & 1 != 0)
    }

    pub fn len(&self) -> u64 {
        self.0.iter().map(|word| u64::from(word.count_ones())).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn add_all(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0
            .iter_mut()
            .zip(&other.0)
            .for_each(|(word, other)| *word |= other);
    }

    fn without(mut self, other: &Self) -> Self {
        self.0
            .iter_mut()
            .zip(&other.0)
            .for_each(|(word, other)| *word &= !other);
        self
    }
}

fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    value.hash(&mut hasher);
    // The hashes are added up, and Fx's own are nearly linear.
    let hash = hasher.finish();
    (hash ^ hash >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

/// No draw can be needed for such a call's sake, so a replay that makes them all can ignore it.
fn is_plain_setting(effects: &Effects) -> bool {
    let owes_nothing_to_draws = |access: &Access| match access {
        Access::Sets(..) | Access::Selects(_) => true,
        Access::Needs(cell) => matches!(cell.key.part, Part::Build | Part::Existence),
        _ => false,
    };
    matches!(effects.kind, Kind::Sets(_))
        && !effects.is_from_list
        && effects.accesses.iter().all(owes_nothing_to_draws)
}

impl Slicer {
    pub fn new(wanted: Wanted, forgetting: Forgetting) -> Self {
        Self {
            wanted,
            forgetting,
            history: History::default(),
            painted: FxHashMap::default(),
            open: FxHashMap::default(),
            list_needs: None,
            frame: 0,
            call: (0, false, false),
            renders: CallBits::default(),
            warming: CallBits::default(),
            shader_settings: FxHashMap::default(),
            shader_hashes: FxHashMap::default(),
            warm_shaders: FxHashSet::default(),
            slice: Slice::default(),
        }
    }

    fn wants_frame(&self, frame: u64) -> bool {
        matches!(&self.wanted, Wanted::Frames(runs) if runs.iter().any(|run| run.contains(&frame)))
    }

    /// To be given every call, in order, with the number of its frame.
    pub fn add(&mut self, state: &mut State, call: Call, frame: u64) {
        self.frame = frame;
        let is_wanted =
            self.wants_frame(frame) || matches!(self.wanted, Wanted::Call(no) if no == call.no());
        self.call = (call.no(), is_wanted, false);
        self.list_needs = None;
        if is_wanted {
            self.slice.kept.insert(call.no());
        }
        state.apply(call, self);
        // A list that sets anything must run.
        if self.call.2 && self.renders.contains(call.no()) {
            self.warming.insert(call.no());
        }
    }

    pub fn finish(self) -> Slice {
        let skippable = self
            .renders
            .without(&self.slice.kept)
            .without(&self.warming);
        Slice {
            skippable,
            ..self.slice
        }
    }

    fn keep(&mut self, node: &Rc<Node<Link>>) {
        let mut pending = vec![Rc::clone(node)];
        while let Some(node) = pending.pop() {
            if !node.is_visited.replace(true) {
                node.data
                    .calls
                    .get()
                    .into_iter()
                    .flat_map(|(first, last)| first..=last)
                    .for_each(|no| self.slice.kept.insert(no));
                self.slice.assumes_more |= node.data.reads_assumed;
                pending.append(&mut node.needs.borrow_mut());
            }
        }
    }

    fn add_whole(&mut self, object: ObjectId, needs: &mut Vec<Rc<Node<Link>>>) {
        let frame = self.frame;
        let gathered = |needs: &[Rc<Node<Link>>]| {
            let chain = needs
                .iter()
                .filter(|node| !node.is_visited.get())
                .map(|node| node.data.chain)
                .max();
            Link {
                calls: Shared::new(None),
                frame,
                chain: chain.unwrap_or(0),
                reads_assumed: false,
            }
        };
        needs.extend(self.history.whole(object, gathered));
    }

    fn forgets(&self, state: &State, image: Cell, painted_in: u64) -> bool {
        let is_window = state.object(image.object).space == Space::Window;
        match self.forgetting {
            _ if painted_in == self.frame => false,
            Forgetting::Nothing => false,
            Forgetting::Windows => {
                let continues_run =
                    self.wants_frame(self.frame) && self.wants_frame(self.frame - 1);
                is_window && image.key.part == Part::Color && !continues_run
            }
            Forgetting::TargetsUpTo(last) => {
                let is_image = image.key.first != u32::MAX;
                self.frame <= last && is_image && (is_window || painted_in + 1 == self.frame)
            }
        }
    }

    /// Adds what a part of an image is painted over, and says whether any of that is assumed.
    fn add_underneath(
        &mut self,
        state: &State,
        image: Cell,
        needs: &mut Vec<Rc<Node<Link>>>,
    ) -> bool {
        let mut is_assumed = false;
        for (key, painted) in self.painted.get(&image.object).into_iter().flatten() {
            if key.part == image.key.part || (key.part == Part::Mipmaps && image.key.first > 0) {
                let forgets = self.forgets(state, image, painted.node.data.frame);
                is_assumed |= forgets || painted.is_assumed;
                needs.extend((!forgets).then(|| Rc::clone(&painted.node)));
            }
        }
        is_assumed
    }

    /// Keeps what a list sets from landing on another unit or stack, or outside its push.
    fn add_list_needs(&mut self, effects: &Effects, needs: &mut Vec<Rc<Node<Link>>>) {
        let mut selectors = Vec::new();
        for access in effects.accesses {
            if let Access::Selects(cell) = access
                && cell.key.part != Part::Matrix
            {
                self.history.add_writers(*cell, &mut selectors);
            }
        }
        let link = Link {
            calls: Shared::new(None),
            frame: self.frame,
            chain: 0,
            reads_assumed: false,
        };
        let shared = Rc::clone(
            self.list_needs
                .get_or_insert_with(|| Node::new(link, Vec::new())),
        );
        selectors.retain(|node| {
            node.data
                .calls
                .get()
                .is_none_or(|calls| calls.0 != self.call.0)
        });
        if shared.is_visited.get() {
            selectors.iter().for_each(|node| self.keep(node));
        } else {
            shared.needs.borrow_mut().append(&mut selectors);
        }
        needs.push(shared);
    }

    fn add_vertex(&mut self, context: Option<ObjectId>) {
        let Some(open) = self.open.get(&context).cloned() else {
            return;
        };
        let (no, is_wanted, _) = self.call;
        let Some((first, last)) = open.data.calls.get() else {
            return;
        };
        open.data.calls.set(Some((first, no.max(last))));
        if is_wanted {
            self.keep(&open);
        }
        for set in [&mut self.renders, &mut self.warming]
            .into_iter()
            .filter(|set| set.contains(first))
        {
            set.insert(no);
        }
        if open.is_visited.get() {
            (last..=no).for_each(|no| self.slice.kept.insert(no));
        }
    }

    /// Notes what would make a driver compile again, and whether a draw is the first with its
    /// combination.
    fn follow_shaders(&mut self, state: &State, effects: &Effects) {
        match effects.kind {
            Kind::Sets(setting) if setting.shapes_shaders => {
                let value = effects
                    .call
                    .arguments()
                    .fold(effects.call.function_index() as u64, |all, each| {
                        hash_of((all, each.bits()))
                    });
                for access in effects.accesses {
                    let &Access::Sets(cell, _) = access else {
                        continue;
                    };
                    let new = hash_of((cell.key, value));
                    let old = self.shader_settings.insert(cell, new).unwrap_or(0);
                    let sum = self.shader_hashes.entry(cell.object).or_default();
                    *sum = sum.wrapping_sub(old).wrapping_add(new);
                }
            }
            Kind::Renders => {
                let of_object = |id: ObjectId| {
                    let object = state.object(id);
                    let is_own = object.is(Class::Program) || object.is(Class::Framebuffer);
                    let format = object.storage.base().map(|image| image.internal_format);
                    hash_of((
                        self.shader_hashes.get(&id),
                        format,
                        is_own.then_some((id, object.linked_by)),
                    ))
                };
                let used = effects.accesses.iter().filter_map(|access| {
                    if let Access::Uses(id) = access {
                        Some(*id)
                    } else {
                        None
                    }
                });
                if self.warm_shaders.insert(
                    used.map(of_object)
                        .fold(effects.call.function_index() as u64, u64::wrapping_add),
                ) {
                    self.warming.insert(self.call.0);
                }
                self.renders.insert(self.call.0);
            }
            _ => {}
        }
    }
}

impl Follower for Slicer {
    fn follow(&mut self, state: &State, effects: &Effects) {
        let (no, is_wanted, _) = self.call;
        let is_kept = is_wanted || matches!(effects.kind, Kind::Window | Kind::Unknown);
        match effects.kind {
            Kind::Vertex => return self.add_vertex(effects.context),
            Kind::Asks | Kind::Nothing | Kind::Presents if !is_wanted => return,
            Kind::Renders | Kind::Nothing => {}
            _ => self.call.2 = true,
        }
        if self.forgetting == Forgetting::Windows {
            self.follow_shaders(state, effects);
            if is_plain_setting(effects) {
                return;
            }
        }

        let mut needs = Vec::new();
        let mut reads_assumed = false;
        let mut assumed = Vec::new();
        if effects.is_from_list {
            self.add_list_needs(effects, &mut needs);
        }
        for access in effects.accesses {
            match *access {
                // A trimmed trace has the same picture in every attachment.
                Access::Passes(image) if is_wanted && self.forgetting != Forgetting::Windows => {
                    let painted = self
                        .painted
                        .get(&image.object)
                        .and_then(|painted| painted.get(&image.key));
                    needs.extend(painted.map(|painted| Rc::clone(&painted.node)));
                }
                Access::Selects(cell) | Access::Needs(cell) | Access::Changes(cell) => {
                    self.history.add_writers(cell, &mut needs);
                    let painted = cell
                        .key
                        .part
                        .is_painted()
                        .then(|| self.painted.get(&cell.object)?.get(&cell.key));
                    needs.extend(painted.flatten().map(|painted| Rc::clone(&painted.node)));
                }
                Access::Uses(object) => {
                    self.add_whole(object, &mut needs);
                    let makes_mipmaps = effects
                        .accesses
                        .contains(&Access::Paints(object.cell(Part::Mipmaps.key()), true));
                    let painted = self.painted.get(&object).into_iter().flatten();
                    for (_, painted) in
                        painted.filter(|(key, _)| !(makes_mipmaps && key.part == Part::Mipmaps))
                    {
                        needs.push(Rc::clone(&painted.node));
                        if painted.is_assumed && matches!(effects.kind, Kind::Presents) {
                            self.slice.assumed_windows.insert(object);
                        } else {
                            reads_assumed |= painted.is_assumed;
                        }
                    }
                }
                Access::Paints(image, is_whole) => {
                    self.add_whole(image.object, &mut needs);
                    if !is_whole && self.add_underneath(state, image, &mut needs) {
                        assumed.push(image);
                    }
                }
                _ => {}
            }
        }
        // Half a list's definition is of no use, and so its chain is never cut.
        let link = |node: &Rc<Node<Link>>| {
            node.data.chain
                + if node.data.frame == self.frame {
                    1
                } else {
                    FRAME_LINK
                }
        };
        let chain = needs
            .iter()
            .filter(|node| !node.is_visited.get())
            .map(link)
            .max();
        let chain = chain
            .filter(|_| !matches!(effects.kind, Kind::Defines))
            .unwrap_or(0);
        let node = Node::new(
            Link {
                calls: Shared::new(Some((no, no))),
                frame: self.frame,
                chain,
                reads_assumed,
            },
            needs,
        );

        let mut is_kept = is_kept || chain > MAX_CHAIN;
        for access in effects.accesses {
            match *access {
                Access::Paints(image, _) => {
                    let painted = Painted {
                        node: Rc::clone(&node),
                        is_assumed: assumed.contains(&image),
                    };
                    self.painted
                        .entry(image.object)
                        .or_default()
                        .insert(image.key, painted);
                }
                Access::Resets(object, part, first) if part.is_painted() => {
                    let stays = |key: &Key| {
                        key.part != part || first.is_some_and(|first| first != key.first)
                    };
                    self.painted
                        .entry(object)
                        .and_modify(|painted| painted.retain(|key, _| stays(key)));
                }
                _ => match self.history.write(*access, &node) {
                    Some(ended) if is_wanted => self.keep(&ended),
                    Some(ended) if ended.is_visited.get() => is_kept = true,
                    Some(ended) => ended.needs.borrow_mut().push(Rc::clone(&node)),
                    None => {}
                },
            }
        }
        if is_kept {
            self.keep(&node);
        }
        let takes_vertices =
            matches!(effects.kind, Kind::Defines) || effects.call.name() == "glBegin";
        if takes_vertices && !effects.is_from_list {
            self.open.insert(effects.context, node);
        }
    }
}
