//! Writes traces from lines that look like calls.
//!
//! `[fake] [@THREAD] name(ARGUMENT, …) [= RESULT]`, where a value is a number, `GL_A | GL_B`,
//! `NULL`, `*ADDRESS`, a string in backquotes, `[…]` for an array, or `f32[…]`, `u8[…]` and so on
//! for a blob.

use std::collections::HashMap;
use std::fs;
use std::sync::LazyLock;

use glprof::gl::CommandId;
use glprof::trace::{OwnedValue, Writer};
use regex::Regex;

use crate::run::Trace;

static ENUMS: LazyLock<HashMap<String, u64>> = LazyLock::new(|| {
    let registry = fs::read_to_string("/usr/share/khronos-api/gl.xml")
        .expect("Debian's khronos-api should be installed");
    let pattern =
        Regex::new(r#"<enum value="(?:0x)?([0-9A-Fa-f]+)" name="([A-Za-z0-9_]+)""#).unwrap();
    let entries = pattern.captures_iter(&registry).map(|found| {
        (
            found[2].to_owned(),
            u64::from_str_radix(&found[1], 16).unwrap(),
        )
    });
    entries.collect()
});

static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"`[^`]*`|[-*@]?[A-Za-z0-9_.]+\[?|[()\[\]=|]").unwrap());

type Tokens<'a> = std::iter::Peekable<std::vec::IntoIter<&'a str>>;

fn integer(token: &str) -> i64 {
    match token.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16).unwrap(),
        None => token.parse().unwrap_or_else(|_| {
            *ENUMS
                .get(token)
                .unwrap_or_else(|| panic!("what is {token}?")) as i64
        }),
    }
}

fn list(tokens: &mut Tokens, end: &str) -> Vec<OwnedValue> {
    std::iter::from_fn(|| tokens.next_if_eq(&end).is_none().then(|| value(tokens))).collect()
}

fn blob(kind: &str, tokens: &mut Tokens) -> Vec<u8> {
    let bytes = |token: &str| match kind {
        "f32[" => token.parse::<f32>().unwrap().to_le_bytes().to_vec(),
        "zeros[" => vec![0; integer(token) as usize],
        _ => integer(token).to_le_bytes()[..kind[1..kind.len() - 1].parse::<usize>().unwrap() / 8]
            .to_vec(),
    };
    tokens
        .take_while(|token| *token != "]")
        .flat_map(bytes)
        .collect()
}

fn value(tokens: &mut Tokens) -> OwnedValue {
    match tokens.next().unwrap() {
        "NULL" => OwnedValue::Null,
        "[" => OwnedValue::Array(list(tokens, "]")),
        text if text.starts_with('`') => text.trim_matches('`').into(),
        kind if kind.ends_with('[') => OwnedValue::Blob(blob(kind, tokens)),
        address if address.starts_with('*') => OwnedValue::Pointer(integer(&address[1..]) as u64),
        float if float.contains('.') => float.parse::<f32>().unwrap().into(),
        first => {
            let more = std::iter::from_fn(|| tokens.next_if_eq(&"|").and_then(|_| tokens.next()));
            more.fold(integer(first), |bits, token| bits | integer(token))
                .into()
        }
    }
}

#[derive(Clone)]
pub struct ScriptCall {
    pub thread: u32,
    pub fake: bool,
    pub name: String,
    pub arguments: Vec<OwnedValue>,
    pub result: OwnedValue,
}

#[derive(Clone, Default)]
pub struct Script {
    pub calls: Vec<ScriptCall>,
}

pub const SIDE: u32 = 64;
pub const VERTEX: &str = "attribute vec2 at; uniform vec4 box;
    void main() { gl_Position = vec4((box.xy + at * box.zw) / 32.0 - 1.0, 0.0, 1.0); }";
pub const TEXTURED: &str = "uniform sampler2D image; void main() { gl_FragColor = vec4(0.0, 1.0, \
    0.0, 0.0) + texture2D(image, vec2(0.5)); }";
pub const GREEN: &str = "void main() { gl_FragColor = vec4(0.0, 1.0, 0.0, 1.0); }";

impl Script {
    /// A GLX window of [`SIDE`] pixels each way, with a compatibility context.
    pub fn glx() -> Self {
        let mut script = Self::default();
        script.add(
            "glXCreateNewContext(*1, *2, 0, NULL, 1) = *0x50  glXMakeCurrent(*1, 7, *0x50) = 1",
        );
        script.window_size(SIDE, SIDE);
        script
    }

    /// The same with EGL and GLES 2.
    pub fn gles() -> Self {
        let mut script = Self::default();
        script.add(
            "eglCreateWindowSurface(*1, *2, 9, NULL) = *7
             eglCreateContext(*1, *2, NULL, [0x3098, 2, 0x3038]) = *0x50  \
             eglMakeCurrent(*1, *7, *7, *0x50) = 1",
        );
        script.window_size(SIDE, SIDE);
        script
    }

    /// Adds calls, and gives the number of the last.
    pub fn add(&mut self, text: impl AsRef<str>) -> u64 {
        let mut tokens: Tokens = TOKEN
            .find_iter(text.as_ref())
            .map(|token| token.as_str())
            .collect::<Vec<_>>()
            .into_iter()
            .peekable();
        while tokens.peek().is_some() {
            let fake = tokens.next_if_eq(&"fake").is_some();
            let thread = tokens
                .next_if(|token| token.starts_with('@'))
                .map_or(0, |token| token[1..].parse().unwrap());
            let name = tokens.next().unwrap().to_owned();
            assert_eq!(tokens.next(), Some("("), "after {name}");
            let arguments = list(&mut tokens, ")");
            let result = tokens
                .next_if_eq(&"=")
                .map_or(OwnedValue::Missing, |_| value(&mut tokens));
            self.calls.push(ScriptCall {
                thread,
                fake,
                name,
                arguments,
                result,
            });
        }
        self.calls.len() as u64 - 1
    }

    pub fn window_size(&mut self, width: u32, height: u32) {
        self.add(format!(
            "fake glViewport(0, 0, {width}, {height})  fake glScissor(0, 0, {width}, {height})"
        ));
    }

    /// Links and uses a program whose uniform `box` was at location 40. Its shaders take the next
    /// two names.
    pub fn program(&mut self, name: u32, vertex: &str, fragment: &str) {
        self.add(format!("glCreateProgram() = {name}"));
        for (shader, stage, source) in [
            (name + 1, "GL_VERTEX_SHADER", vertex),
            (name + 2, "GL_FRAGMENT_SHADER", fragment),
        ] {
            self.add(format!(
                "glCreateShader({stage}) = {shader}  glShaderSource({shader}, 1, [`{source}`], NULL)
                 glCompileShader({shader})  glAttachShader({name}, {shader})"
            ));
        }
        self.add(format!(
            "glBindAttribLocation({name}, 0, `at`)  glLinkProgram({name})
             glGetUniformLocation({name}, `box`) = 40  glUseProgram({name})"
        ));
    }

    /// Sets up what [`Self::rectangle`] needs: program 11, and a unit square in buffer 5.
    pub fn with_square(mut self) -> Self {
        self.program(11, VERTEX, GREEN);
        self.add(
            "glGenBuffers(1, [5])  glBindBuffer(GL_ARRAY_BUFFER, 5)
             glBufferData(GL_ARRAY_BUFFER, 32, f32[0, 0, 1, 0, 0, 1, 1, 1], GL_STATIC_DRAW)
             glVertexAttribPointer(0, 2, GL_FLOAT, 0, 0, NULL)  glEnableVertexAttribArray(0)",
        );
        self
    }

    /// Draws this many pixels from the bottom left corner.
    pub fn rectangle(&mut self, width: u32, height: u32) -> u64 {
        self.add(format!(
            "glUniform4f(40, 0.0, 0.0, {width}.0, {height}.0)  \
            glDrawArrays(GL_TRIANGLE_STRIP, 0, 4)"
        ))
    }

    /// Makes a framebuffer object around a texture of the same name, and leaves it bound.
    pub fn target(&mut self, name: u32, side: u32) {
        self.add(format!(
            "glGenTextures(1, [{name}])  glBindTexture(GL_TEXTURE_2D, {name})
             glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, {side}, {side}, 0, GL_RGBA, \
             GL_UNSIGNED_BYTE, NULL)
             glGenFramebuffers(1, [{name}])  glBindFramebuffer(GL_FRAMEBUFFER, {name})
             glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, {name}, 0)"
        ));
    }

    pub fn swap(&mut self) -> u64 {
        self.add("glXSwapBuffers(*1, 7)")
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.bytes_of("script")
    }

    /// As recorded from a program with this path.
    pub fn bytes_of(&self, program: &str) -> Vec<u8> {
        let mut writer =
            Writer::new(Vec::new(), 6, &[("process.name", program.as_bytes())]).unwrap();
        for call in &self.calls {
            let names = CommandId::find(&call.name)
                .into_iter()
                .flat_map(CommandId::parameters)
                .chain(std::iter::repeat("value"));
            let arguments: Vec<_> = names.zip(call.arguments.iter().cloned()).collect();
            let no = writer.enter(call.thread, &call.name, &arguments, call.fake);
            writer.leave(no, &[], &call.result).unwrap();
        }
        writer.finish().unwrap()
    }

    pub fn save(&self) -> Trace {
        Trace::new(&self.bytes())
    }
}
