//! One context's entry points, and a safe face on the calls that glprof makes for itself.

use std::cell::OnceCell;
use std::ffi::{CStr, CString, c_char, c_void};
use std::num::NonZeroU32;

use glow::HasContext;

use super::{
    Capabilities, Command, CommandId, Display, EntryPoint, Error, Length, MAX_PARAMETERS, Shape,
    Type,
};

/// Its methods act on the current context, which must be the one that it was made for.
pub struct Driver {
    pub capabilities: Capabilities,
    pub(super) glow: glow::Context,
    display: Display,
    /// By command; looked up at first use.
    entries: Box<[OnceCell<Option<EntryPoint>>]>,
}

/// The state whose value is a list of any length. No other is longer than a matrix.
const LISTS: [u32; 7] = [
    glow::COMPRESSED_TEXTURE_FORMATS,
    glow::PROGRAM_BINARY_FORMATS,
    glow::SHADER_BINARY_FORMATS,
    glow::UNIFORM_BLOCK_ACTIVE_UNIFORM_INDICES,
    glow::ATOMIC_COUNTER_BUFFER_ACTIVE_ATOMIC_COUNTER_INDICES,
    glow::COMPATIBLE_SUBROUTINES,
    glow::ACTIVE_VARIABLES,
];
const ROOM_VALUES: usize = 32;

/// Stands in for `glGetString` while glow starts. glow panics on GLES 1's version string, and
/// needs none of this: it is only handed entry points that exist.
extern "system" fn plain_strings(name: u32) -> *const c_char {
    if name == glow::VERSION { c"2.0" } else { c"" }.as_ptr()
}

fn entry_point(
    display: &Display,
    capabilities: &Capabilities,
    command: &Command,
) -> Option<EntryPoint> {
    let name = match capabilities.provides(command) {
        true => command.name,
        false => {
            command
                .equivalents()
                .find(|other| capabilities.provides(other))?
                .name
        }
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
        let capabilities =
            Capabilities::query(|name| display.address_of(name)).ok_or(Error::NoVersion)?;
        let load = |name: &CStr| match name.to_str().unwrap_or_default() {
            "glGetString" => plain_strings as *const c_void,
            // GLES has timer queries only under an extension's names.
            name if name.contains("Quer") => {
                let entry = CommandId::find(name)
                    .and_then(|id| entry_point(display, &capabilities, id.command()));
                entry.map_or(std::ptr::null(), |entry| entry.as_ptr().cast_const())
            }
            _ => display.address_of(name),
        };
        // SAFETY: each address has the signature that glow expects for its name.
        let glow = unsafe { glow::Context::from_loader_function_cstr(load) };
        let entries = CommandId::all().map(|_| OnceCell::new()).collect();
        Ok(Self {
            capabilities,
            glow,
            display: display.clone(),
            entries,
        })
    }

    /// The command's entry point, or that of an equivalent, if this context has either.
    #[inline]
    pub fn entry(&self, id: CommandId) -> Option<EntryPoint> {
        *self.entries[id.index()]
            .get_or_init(|| entry_point(&self.display, &self.capabilities, id.command()))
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
        self.entry(id)
            .map(|entry| unsafe { id.command().invoke(entry, &slots) })
    }

    /// Calls a command that takes 32-bit numbers, and then pointers of these shapes.
    ///
    /// # Safety
    ///
    /// As [`Self::call`], for the values in `rest`.
    unsafe fn call_checked(
        &self,
        name: &str,
        numbers: &[u32],
        rest: &[(Shape, u64)],
    ) -> Option<u64> {
        let shapes = CommandId::find(name)?
            .command()
            .parameters
            .iter()
            .map(|parameter| parameter.shape);
        let arguments = numbers
            .iter()
            .map(|number| (Shape::Value, u64::from(*number)))
            .chain(rest.iter().copied());
        assert!(
            shapes.eq(arguments.clone().map(|(shape, _)| shape)),
            "{name} has other parameters"
        );
        let mut slots = [0; MAX_PARAMETERS];
        slots
            .iter_mut()
            .zip(arguments)
            .for_each(|(slot, (_, value))| *slot = value);
        // SAFETY: the numbers are no pointers, and the rest is the caller's promise.
        unsafe { self.call(name, &slots[..numbers.len() + rest.len()]) }
    }

    /// Calls a command that takes only 32-bit numbers. This serves where glow lacks the command, or
    /// where contexts have it under different names.
    pub fn set(&self, name: &str, arguments: &[u32]) -> Option<u64> {
        let draws = name.contains("Draw") && !name.contains("DrawBuffer");
        assert!(
            !draws && !name.contains("ArrayElement"),
            "{name} reads vertex arrays"
        );
        // SAFETY: it takes no pointer, and follows none that was given before.
        unsafe { self.call_checked(name, arguments, &[]) }
    }

    /// As [`Self::set`], for a command whose last parameter receives one value: 0 if it fails.
    pub fn get<T: bytemuck::Pod>(&self, name: &str, arguments: &[u32]) -> T {
        let parameters = CommandId::find(name).map_or(&[][..], |id| id.command().parameters);
        let is_bounded = parameters.last().is_some_and(|last| match last.length {
            Length::Counted(position, times) => {
                arguments[usize::from(position)] as usize * usize::from(times) <= ROOM_VALUES
            }
            _ => {
                last.base != Type::Void
                    && parameters
                        .iter()
                        .zip(arguments)
                        .all(|(each, value)| each.name != "pname" || !LISTS.contains(value))
            }
        });
        assert!(is_bounded, "{name} may give more than there is room for");
        let mut room = [0_u64; ROOM_VALUES];
        // SAFETY: what it gives has been checked to fit.
        unsafe { self.call_checked(name, arguments, &[(Shape::Out, room.as_mut_ptr() as u64)]) };
        bytemuck::cast_slice(&room)[0]
    }

    /// Deletes one object with a `glDelete*(n, names)` command.
    pub fn delete(&self, command: &str, name: u32) {
        assert!(command.starts_with("glDelete"));
        // SAFETY: the command reads one name.
        unsafe { self.call_checked(command, &[1], &[(Shape::In, &raw const name as u64)]) };
    }

    pub(crate) fn delete_sync(&self, sync: u64) {
        // SAFETY: a value that names no sync object is a GL error.
        unsafe { self.call("glDeleteSync", &[sync]) };
    }

    pub(crate) fn wait_for_sync(&self, sync: u64) {
        const SECOND: u64 = 1_000_000_000;
        let arguments = [sync, glow::SYNC_FLUSH_COMMANDS_BIT.into(), SECOND];
        // SAFETY: a value that names no sync object is a GL error.
        while unsafe { self.call("glClientWaitSync", &arguments) }
            == Some(glow::TIMEOUT_EXPIRED.into())
        {}
    }

    /// Gives the bound texture a first level with no pixels. Says whether the driver took it.
    pub fn allocate_image(
        &self,
        target: u32,
        internal_format: u32,
        size: super::Size,
        [format, kind]: [u32; 2],
    ) -> bool {
        let arguments = [
            target,
            0,
            internal_format,
            size.width,
            size.height,
            0,
            format,
            kind,
        ];
        self.next_error();
        // SAFETY: with no buffer bound, a null pointer is not read.
        self.with_plain_layout(super::Transfer::Unpack, || unsafe {
            self.call_checked("glTexImage2D", &arguments, &[(Shape::In, 0)])
        });
        self.next_error() == glow::NO_ERROR
    }

    /// Runs `body` with a buffer bound to one of the two targets for copying, which are their own
    /// bindings.
    fn with_copy_buffer(&self, target: u32, buffer: u32, body: impl FnOnce()) {
        let before = self.bound(target);
        self.set("glBindBuffer", &[target, buffer]);
        body();
        self.set("glBindBuffer", &[target, before]);
    }

    pub fn allocate_buffer(&self, buffer: u32, bytes: u64) {
        let arguments = [
            glow::COPY_WRITE_BUFFER.into(),
            bytes,
            0,
            glow::DYNAMIC_COPY.into(),
        ];
        self.with_copy_buffer(glow::COPY_WRITE_BUFFER, buffer, || {
            // SAFETY: a null pointer is not read.
            _ = unsafe { self.call("glBufferData", &arguments) }
        });
    }

    /// Each side is a buffer and an offset.
    pub fn copy_buffer(&self, from: (u32, u64), to: (u32, u64), bytes: u64) {
        let arguments = [
            glow::COPY_READ_BUFFER.into(),
            glow::COPY_WRITE_BUFFER.into(),
            from.1,
            to.1,
            bytes,
        ];
        // SAFETY: it takes no pointer.
        let copy = || _ = unsafe { self.call("glCopyBufferSubData", &arguments) };
        self.with_copy_buffer(glow::COPY_READ_BUFFER, from.0, || {
            self.with_copy_buffer(glow::COPY_WRITE_BUFFER, to.0, copy)
        });
    }

    /// Puts a note into the driver's stream of commands, where its debugging tools show it.
    pub fn insert_marker(&self, text: &str) {
        let kind = [
            glow::DEBUG_SOURCE_THIRD_PARTY,
            glow::DEBUG_TYPE_MARKER,
            0,
            glow::DEBUG_SEVERITY_NOTIFICATION,
        ]
        .map(u64::from);
        // SAFETY: the text is passed with its length.
        unsafe {
            self.call(
                "glDebugMessageInsert",
                &[&kind[..], &[text.len() as u64, text.as_ptr() as u64]].concat(),
            )
        };
    }

    /// Writes to a buffer by name, or else to the one that is bound for query results.
    pub fn write_query_buffer(&self, buffer: Option<u32>, offset: u64, bytes: &[u8]) {
        let (name, first) = buffer.map_or(("glBufferSubData", glow::QUERY_BUFFER), |buffer| {
            ("glNamedBufferSubData", buffer)
        });
        // SAFETY: the size is that of the slice.
        unsafe {
            self.call(
                name,
                &[
                    first.into(),
                    offset,
                    bytes.len() as u64,
                    bytes.as_ptr() as u64,
                ],
            )
        };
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
            if self
                .call(
                    "glGetBufferSubData",
                    &[target, offset, length, bytes.as_mut_ptr() as u64],
                )
                .is_none()
            {
                let mapping = self.call(
                    "glMapBufferRange",
                    &[target, offset, length, glow::MAP_READ_BIT.into()],
                );
                let mapping = mapping.filter(|address| *address != 0)? as *const u8;
                mapping.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len());
                self.call("glUnmapBuffer", &[target]);
            }
        }
        Some(bytes)
    }

    /// Calls a command that takes integers and then a string, such as `glGetUniformLocation`.
    pub fn look_up(&self, name: &str, arguments: &[u32], key: &[u8]) -> Option<i32> {
        assert!(name.ends_with("Location") || name.ends_with("Index"));
        let key = CString::new(key).ok()?;

        // SAFETY: the string is terminated.
        unsafe { self.call_checked(name, arguments, &[(Shape::In, key.as_ptr() as u64)]) }
            .map(|found| found as i32)
    }

    /// Calls a command that takes integers and then `bufSize, length, text`, such as an info log.
    pub fn text(&self, name: &str, arguments: &[u32]) -> String {
        let mut text = vec![0_u8; 4096];
        assert!(name.ends_with("InfoLog") || name.ends_with("Name"));
        let room = [
            (Shape::Value, text.len() as u64 - 1),
            (Shape::Out, 0),
            (Shape::Out, text.as_mut_ptr() as u64),
        ];
        // SAFETY: the command writes no more than `bufSize`, and a null `length` is allowed.
        unsafe { self.call_checked(name, arguments, &room) };
        CStr::from_bytes_until_nul(&text)
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    #[inline]
    pub fn integer(&self, name: u32) -> i32 {
        self.integers::<1>(name)[0]
    }

    #[inline]
    pub fn integers<const N: usize>(&self, name: u32) -> [i32; N] {
        assert!(!LISTS.contains(&name));
        let mut room = [0; ROOM_VALUES];
        // SAFETY: no other state is larger than a matrix.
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
        let enabled: Vec<u32> = capabilities
            .iter()
            .copied()
            .filter(|each| self.is_enabled(*each))
            .collect();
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
        let uniforms =
            (0..count).filter_map(|index| unsafe { self.glow.get_active_uniform(program, index) });
        uniforms
            .filter(|each| each.size > 1)
            .map(|each| (each.name, each.size as u32))
            .collect()
    }
}
