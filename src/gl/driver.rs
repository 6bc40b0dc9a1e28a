//! One context's entry points, and a safe face on the calls that glprof makes for itself.

use std::cell::OnceCell;
use std::ffi::{CStr, CString, c_char, c_void};
use std::num::NonZeroU32;

use glow::HasContext;

use super::{Capabilities, Command, CommandId, Display, EntryPoint, Error, MAX_PARAMETERS, Shape};

/// Its methods act on the current context, which must be the one that it was made for.
pub struct Driver {
    pub capabilities: Capabilities,
    pub(super) glow: glow::Context,
    display: Display,
    /// By command; looked up at first use.
    entries: Box<[OnceCell<Option<EntryPoint>>]>,
}

/// Stands in for `glGetString` while glow starts. glow panics on GLES 1's version string, and
/// needs none of this: it is only handed entry points that exist.
extern "system" fn plain_strings(name: u32) -> *const c_char {
    if name == glow::VERSION { c"2.0" } else { c"" }.as_ptr()
}

fn entry_point(display: &Display, capabilities: &Capabilities, command: &Command) -> Option<EntryPoint> {
    let name = match capabilities.provides(command) {
        true => command.name,
        false => command.equivalents().find(|other| capabilities.provides(other))?.name,
    };
    EntryPoint::new(display.address_of(&CString::new(name).ok()?).cast_mut())
}

/// Defines methods for glow calls that take no pointer, and that every context has.
macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? = $method:ident;)*) => {$(
        #[inline]
        pub fn $name(&self, $($argument: $type),*) $(-> $result)? {
            // SAFETY: none of the program's memory is handed over.
            unsafe { self.glow.$method($($argument),*) }
        }
    )*};
}

impl Driver {
    /// Loads the entry points for the context that is current.
    pub fn load(display: &Display) -> Result<Self, Error> {
        let capabilities = Capabilities::query(display).ok_or(Error::NoVersion)?;
        let load = |name: &CStr| match name.to_str().unwrap_or_default() {
            "glGetString" => plain_strings as *const c_void,
            // GLES has timer queries only under an extension's names.
            name if name.contains("Quer") => {
                let entry = CommandId::find(name).and_then(|id| entry_point(display, &capabilities, id.command()));
                entry.map_or(std::ptr::null(), |entry| entry.as_ptr().cast_const())
            }
            _ => display.address_of(name),
        };
        // SAFETY: each address has the signature that glow expects for its name.
        let glow = unsafe { glow::Context::from_loader_function_cstr(load) };
        let entries = CommandId::all().map(|_| OnceCell::new()).collect();
        Ok(Self { capabilities, glow, display: display.clone(), entries })
    }

    /// The command's entry point, or that of an equivalent, if this context has either.
    #[inline]
    pub fn entry(&self, id: CommandId) -> Option<EntryPoint> {
        *self.entries[id.index()].get_or_init(|| entry_point(&self.display, &self.capabilities, id.command()))
    }

    pub fn provides(&self, name: &str) -> bool {
        CommandId::find(name).is_some_and(|id| self.entry(id).is_some())
    }

    /// Calls a command by name, or gives `None` if the context lacks it.
    ///
    /// # Safety
    ///
    /// Every pointer among the arguments is good for what the command does with it.
    pub unsafe fn call(&self, name: &str, arguments: &[u64]) -> Option<u64> {
        let id = CommandId::find(name).expect("glprof's own calls are in the registry");
        assert_eq!(arguments.len(), id.command().parameters.len(), "{name}");
        let mut slots = [0; MAX_PARAMETERS];
        slots[..arguments.len()].copy_from_slice(arguments);
        // SAFETY: the caller's promise.
        self.entry(id).map(|entry| unsafe { id.command().invoke(entry, &slots) })
    }

    /// Calls a command that takes only 32-bit numbers and draws from no array. This serves where glow
    /// lacks the command, or where contexts have it under different names.
    pub fn set(&self, name: &str, arguments: &[u32]) -> Option<u64> {
        let parameters = CommandId::find(name)?.command().parameters;
        assert!(parameters.iter().all(|each| each.shape == Shape::Value), "{name}");
        let mut slots = [0; MAX_PARAMETERS];
        slots.iter_mut().zip(arguments).for_each(|(slot, value)| *slot = (*value).into());
        // SAFETY: it takes no pointer.
        unsafe { self.call(name, &slots[..arguments.len()]) }
    }

    /// As [`Self::set`], for a command whose last parameter receives one value: 0 if it fails.
    pub fn get<T: Copy + Default>(&self, name: &str, arguments: &[u32]) -> T {
        let mut room = [T::default(); 32];
        let mut slots = [0; MAX_PARAMETERS];
        slots.iter_mut().zip(arguments).for_each(|(slot, value)| *slot = (*value).into());
        slots[arguments.len()] = room.as_mut_ptr() as u64;
        // SAFETY: no state that glprof asks for is larger than a matrix.
        unsafe { self.call(name, &slots[..=arguments.len()]) };
        room[0]
    }

    /// Deletes one object with a `glDelete*(n, names)` command.
    pub fn delete(&self, command: &str, name: u32) {
        // SAFETY: the command reads one name.
        unsafe { self.call(command, &[1, &raw const name as u64]) };
    }

    /// `sync` is one that this driver has made and not deleted.
    pub(crate) fn delete_sync(&self, sync: u64) {
        // SAFETY: it is valid.
        unsafe { self.call("glDeleteSync", &[sync]) };
    }

    /// Waits for a sync object that this driver has made and not deleted.
    pub(crate) fn wait_for_sync(&self, sync: u64) {
        const SECOND: u64 = 1_000_000_000;
        let arguments = [sync, glow::SYNC_FLUSH_COMMANDS_BIT.into(), SECOND];
        // SAFETY: it is valid.
        while unsafe { self.call("glClientWaitSync", &arguments) } == Some(glow::TIMEOUT_EXPIRED.into()) {}
    }

    /// Puts a note into the driver's stream of commands, where its debugging tools show it.
    pub fn insert_marker(&self, text: &str) {
        let kind = [glow::DEBUG_SOURCE_THIRD_PARTY, glow::DEBUG_TYPE_MARKER, 0, glow::DEBUG_SEVERITY_NOTIFICATION]
            .map(u64::from);
        // SAFETY: the text is passed with its length.
        unsafe { self.call("glDebugMessageInsert", &[&kind[..], &[text.len() as u64, text.as_ptr() as u64]].concat()) };
    }

    /// Writes to a buffer by name, or else to the one that is bound for query results.
    pub fn write_query_buffer(&self, buffer: Option<u32>, offset: u64, bytes: &[u8]) {
        let (name, first) =
            buffer.map_or(("glBufferSubData", glow::QUERY_BUFFER), |buffer| ("glNamedBufferSubData", buffer));
        // SAFETY: the size is that of the slice.
        unsafe { self.call(name, &[first.into(), offset, bytes.len() as u64, bytes.as_ptr() as u64]) };
    }

    /// Part of the buffer that is bound to `target`, if the driver lets it be read.
    pub fn read_buffer(&self, target: u32, offset: u64, length: u64) -> Option<Vec<u8>> {
        let size: u32 = self.get("glGetBufferParameteriv", &[target, glow::BUFFER_SIZE]);
        if offset.checked_add(length)? > size.into() {
            return None;
        }
        let mut bytes = vec![0; length as usize];
        let target = u64::from(target);
        // SAFETY: `bytes` and the mapping are both `length` long.
        unsafe {
            if self.call("glGetBufferSubData", &[target, offset, length, bytes.as_mut_ptr() as u64]).is_none() {
                let mapping = self.call("glMapBufferRange", &[target, offset, length, glow::MAP_READ_BIT.into()]);
                let mapping = mapping.filter(|address| *address != 0)? as *const u8;
                mapping.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len());
                self.call("glUnmapBuffer", &[target]);
            }
        }
        Some(bytes)
    }

    /// Calls a command that takes integers and then a string, such as `glGetUniformLocation`.
    pub fn look_up(&self, name: &str, arguments: &[u32], key: &[u8]) -> Option<i32> {
        let key = CString::new(key).ok()?;
        let slots: Vec<u64> = arguments.iter().map(|each| (*each).into()).chain([key.as_ptr() as u64]).collect();
        // SAFETY: the string is terminated.
        unsafe { self.call(name, &slots) }.map(|found| found as i32)
    }

    /// Calls a command that takes integers and then `bufSize, length, text`, such as an info log.
    pub fn text(&self, name: &str, arguments: &[u32]) -> String {
        let mut text = vec![0_u8; 4096];
        let room = [text.len() as u64 - 1, 0, text.as_mut_ptr() as u64];
        let slots: Vec<u64> = arguments.iter().map(|each| (*each).into()).chain(room).collect();
        // SAFETY: the command writes no more than `bufSize`, and a null `length` is allowed.
        unsafe { self.call(name, &slots) };
        CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy().into_owned()
    }

    #[inline]
    pub fn integer(&self, name: u32) -> i32 {
        self.integers::<1>(name)[0]
    }

    #[inline]
    pub fn integers<const N: usize>(&self, name: u32) -> [i32; N] {
        let mut room = [0; 32];
        // SAFETY: no state that glprof asks for is larger than a matrix.
        unsafe { self.glow.get_parameter_i32_slice(name, &mut room) };
        std::array::from_fn(|index| room[index])
    }

    /// The object that is bound, by the name of the binding.
    #[inline]
    pub fn bound(&self, binding: u32) -> u32 {
        self.integer(binding) as u32
    }

    forward! {
        flush() = flush;
        finish() = finish;
        next_error() -> u32 = get_error;
        is_enabled(capability: u32) -> bool = is_enabled;
        enable(capability: u32) = enable;
        disable(capability: u32) = disable;
        viewport(x: i32, y: i32, width: i32, height: i32) = viewport;
        scissor(x: i32, y: i32, width: i32, height: i32) = scissor;
        pixel_store(name: u32, value: i32) = pixel_store_i32;
    }

    /// Runs `body` with these capabilities disabled.
    pub fn without<T>(&self, capabilities: &[u32], body: impl FnOnce() -> T) -> T {
        let enabled: Vec<u32> = capabilities.iter().copied().filter(|each| self.is_enabled(*each)).collect();
        enabled.iter().for_each(|each| self.disable(*each));
        let result = body();
        enabled.iter().for_each(|each| self.enable(*each));
        result
    }

    /// Runs `body` with no buffer bound to `target`, so that pointers are not taken for offsets.
    pub fn without_buffer<T>(&self, target: u32, binding: u32, body: impl FnOnce() -> T) -> T {
        let Some(buffer) = NonZeroU32::new(self.bound(binding)) else {
            return body();
        };
        self.set("glBindBuffer", &[target, 0]);
        let result = body();
        self.set("glBindBuffer", &[target, buffer.get()]);
        result
    }

    /// The name and the number of elements of each active uniform that is an array.
    pub fn uniform_arrays(&self, program: u32) -> Vec<(String, u32)> {
        let count: u32 = self.get("glGetProgramiv", &[program, glow::ACTIVE_UNIFORMS]);
        let Some(program) = NonZeroU32::new(program).map(glow::NativeProgram) else {
            return Vec::new();
        };
        // SAFETY: glow sizes the name's buffer by what the driver reports.
        let uniforms = (0..count).filter_map(|index| unsafe { self.glow.get_active_uniform(program, index) });
        uniforms.filter(|each| each.size > 1).map(|each| (each.name, each.size as u32)).collect()
    }
}
