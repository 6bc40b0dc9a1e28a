//! Turns backtraces into places in the program's own code.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

use crate::profile::{Place, Places, file_name};
use crate::trace::{Call, StackFrame};

/// The tracer, GL's own libraries, and the loaders that programs reach those through.
static LOADER_MODULE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^((e?gl|glx|cgl|wgl)trace|opengl32|OpenGL$|lib(GL|GLX|EGL|OpenGL|GLdispatch|GLESv[12](_CM)?|epoxy|GLEW|glad|glbinding)\.)").expect("it is valid")
});
static LOADER_FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(_*(epoxy_|glad_|glew|gl3w)|e?gl[A-Z]\w*$|(gl|gl\d+\w*|glbinding|glow|gleam|QOpenGL(Extra)?Functions\w*)::|<glow::)").expect("it is valid")
});

#[derive(Default)]
pub struct Backtraces {
    found: Places,
    /// By the addresses of a trace's frames, which last as long as its reader. `None` if it has no
    /// place.
    stacks: FxHashMap<Vec<usize>, Option<u32>>,
    places: FxHashMap<Place, u32>,
    key: Vec<usize>,
}

/// Without its parameters, or Rust's hash.
fn demangled(symbol: &str) -> String {
    static ENDING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(::h[0-9a-f]{16}|\(([^()]|\([^()]*\))*\)( const)?)$").expect("it is valid")
    });
    let rust = || {
        rustc_demangle::try_demangle(symbol)
            .ok()
            .map(|name| format!("{name:#}"))
    };
    // Anything else could be read as the code of a type, as `f` is that of `float`.
    let cpp = || {
        cpp_demangle::Symbol::new(symbol)
            .ok()
            .filter(|_| symbol.starts_with("_Z"))?
            .demangle()
            .ok()
    };
    let name = rust().or_else(cpp).unwrap_or_else(|| symbol.to_owned());
    ENDING.replace(&name, "").into_owned()
}

fn place(frame: &StackFrame) -> Place {
    let name = |path: &Option<String>| path.as_deref().map(|path| file_name(path).to_owned());
    let file = name(&frame.file);
    Place {
        function: frame.function.as_deref().map(demangled),
        line: frame.line.filter(|line| *line > 0),
        module: name(&frame.module),
        offset: frame.offset.filter(|_| file.is_none()),
        file,
    }
}

fn is_loader(place: &Place) -> bool {
    place
        .module
        .as_ref()
        .is_some_and(|module| LOADER_MODULE.is_match(module))
        || place
            .function
            .as_ref()
            .is_some_and(|function| LOADER_FUNCTION.is_match(function))
}

/// What runs `main` or a thread.
fn is_start_up(place: &Place) -> bool {
    place
        .module
        .as_ref()
        .is_some_and(|module| module.starts_with("libc.so") || module.starts_with("libpthread"))
}

impl Backtraces {
    #[inline]
    pub fn add(&mut self, call: Call) {
        let Some(frames) = call.backtrace() else {
            return;
        };
        self.key.clear();
        self.key
            .extend(frames.map(|frame| std::ptr::from_ref(frame).addr()));
        let stack = self
            .stacks
            .get(&self.key)
            .copied()
            .unwrap_or_else(|| self.add_stack(call));
        self.found
            .calls
            .extend(stack.map(|stack| (call.no(), stack)));
    }

    fn add_stack(&mut self, call: Call) -> Option<u32> {
        let mut stack: Vec<_> = call.backtrace()?.map(place).skip_while(is_loader).collect();
        // The outermost is the program's `_start`, if the library's frames come before it.
        let is_entry =
            |index: usize| index + 1 == stack.len() && index > 0 && is_start_up(&stack[index - 1]);
        let own = (0..stack.len()).rfind(|index| !is_start_up(&stack[*index]) && !is_entry(*index));
        stack.truncate(own.map_or(0, |index| index + 1));
        let Places { places, stacks, .. } = &mut self.found;
        let index_of = |place: Place| {
            *self.places.entry(place).or_insert_with_key(|place| {
                places.push(place.clone());
                places.len() as u32 - 1
            })
        };
        let index = (!stack.is_empty()).then_some(stacks.len() as u32);
        stacks.extend(index.map(|_| stack.into_iter().map(index_of).collect()));
        self.stacks.insert(self.key.clone(), index);
        index
    }

    pub fn finish(mut self) -> Places {
        self.found.calls.sort_unstable();
        self.found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_demangled_and_loaders_are_known() {
        for (symbol, name, loads) in [
            ("_ZN5Water4drawEPKfi", "Water::draw", false),
            (
                "Scene<int>::draw(void (*)(int)) const",
                "Scene<int>::draw",
                false,
            ),
            ("_ZN4game4draw17h0123456789abcdefE", "game::draw", false),
            ("f", "f", false),
            ("glow_pass", "glow_pass", false),
            (
                "epoxy_glDrawArrays_global_rewrite_ptr",
                "epoxy_glDrawArrays_global_rewrite_ptr",
                true,
            ),
            (
                "_ZN16QOpenGLFunctions12glDrawArraysEjii",
                "QOpenGLFunctions::glDrawArrays",
                true,
            ),
        ] {
            let found = place(&StackFrame {
                function: Some(symbol.into()),
                ..StackFrame::default()
            });
            assert_eq!(
                (found.function.as_deref(), is_loader(&found)),
                (Some(name), loads)
            );
        }
        let stripped = StackFrame {
            module: Some("/opt/game/bin/game".into()),
            offset: Some(0x1a2b),
            ..StackFrame::default()
        };
        assert_eq!(place(&stripped).to_string(), "game+0x1a2b");
    }
}
