//! Calls as text, letter for letter as `apitrace dump` prints them.

use std::io::Write;

use anstyle::{AnsiColor, Style};
use regex::Regex;

use super::{number, printable};
use crate::trace::{
    Call, CallSet, Constants, Header, StackFrame, StructSignature, Value, Values, View,
};

const FUNCTION: Style = Style::new().bold();
const LITERAL: Style = AnsiColor::Blue.on_default();
const ADDRESS: Style = AnsiColor::Green.on_default();
const COMMENT: Style = AnsiColor::Red.on_default();

#[derive(Debug, Clone, Default)]
pub struct DumpOptions {
    /// Includes the queries that programs repeat endlessly.
    pub verbose: bool,
    pub calls: Option<CallSet>,
    /// Only functions whose names match.
    pub grep: Option<Regex>,
    pub thread_ids: bool,
    pub colour: bool,
}

/// Formats the calls of one trace.
pub struct Dumper {
    options: DumpOptions,
    /// By function index.
    templates: Vec<Option<Template>>,
}

/// The text that all calls of a function share.
struct Template {
    shown: Shown,
    name: Vec<u8>,
    /// What precedes each argument's value.
    labels: Vec<Vec<u8>>,
}

enum Shown {
    Always,
    Never,
    /// `glGetError` is of interest only when it reports one.
    WithResult,
}

impl Dumper {
    pub fn new(options: DumpOptions) -> Self {
        Self {
            options,
            templates: Vec::new(),
        }
    }

    pub fn header(&self, header: &Header, out: &mut Vec<u8>) {
        let mut text = Text {
            out,
            colour: self.options.colour,
        };
        for (name, value) in &header.properties {
            text.put(format!("// {} = ", printable(name)));
            text.string(value.iter().map(|byte| (*byte).into()));
            text.put("\n");
        }
    }

    pub fn call(&mut self, call: Call, out: &mut Vec<u8>) {
        let options = &self.options;
        if options
            .calls
            .as_ref()
            .is_some_and(|set| !set.contains(call))
        {
            return;
        }
        let index = call.function_index();
        if self.templates.len() <= index {
            self.templates.resize_with(index + 1, || None);
        }
        let template = self.templates[index].get_or_insert_with(|| Template::new(call, options));
        match template.shown {
            Shown::Never => return,
            Shown::WithResult if !call.result().is_missing() && call.result().bits() == 0 => return,
            _ => {}
        }
        let mut text = Text {
            out,
            colour: options.colour,
        };
        number::integer(text.out, call.no());
        if options.thread_ids {
            text.put(format!(" @{:x}", call.thread()));
        }
        text.put(&template.name);
        for (label, value) in template.labels.iter().zip(call.arguments()) {
            text.put(label);
            text.value(value);
        }
        text.put(")");
        if !call.result().is_missing() {
            text.put(" = ");
            text.value(call.result());
        }
        match (call.is_fake(), call.is_incomplete()) {
            (false, false) => {}
            (true, false) => text.comment(" // fake"),
            (false, true) => text.comment(" // incomplete"),
            (true, true) => text.comment(" // fake incomplete"),
        }
        text.put("\n");
        if let Some(frames) = call.backtrace() {
            text.comment("Backtrace:");
            text.put("\n");
            frames.for_each(|frame| text.stack_frame(frame));
        }
        if call.function().role.ends_frame {
            text.put("\n");
        }
    }
}

impl Template {
    #[cold]
    fn new(call: Call, options: &DumpOptions) -> Self {
        let function = call.function();
        let shown = match &options.grep {
            Some(pattern) if !pattern.is_match(&function.name) => Shown::Never,
            _ if options.verbose => Shown::Always,
            _ if function.role.chatter => Shown::Never,
            _ if function.name == "glGetError" => Shown::WithResult,
            _ => Shown::Always,
        };
        let style = if options.colour {
            FUNCTION
        } else {
            Style::new()
        };
        let labels = function.arguments.iter().enumerate().map(|(index, name)| {
            let separator = if index == 0 { "" } else { ", " };
            format!("{separator}{} = ", printable(name)).into_bytes()
        });
        Self {
            shown,
            name: format!(" {style}{}{style:#}(", printable(&function.name)).into_bytes(),
            labels: labels.collect(),
        }
    }
}

struct Text<'a> {
    out: &'a mut Vec<u8>,
    colour: bool,
}

impl Text<'_> {
    #[inline]
    fn put(&mut self, text: impl AsRef<[u8]>) {
        self.out.extend_from_slice(text.as_ref());
    }

    fn format(&mut self, text: std::fmt::Arguments) {
        self.out
            .write_fmt(text)
            .expect("a vector takes every write");
    }

    #[inline]
    fn styled(&mut self, style: Style, body: impl FnOnce(&mut Self)) {
        if self.colour {
            self.format(format_args!("{style}"));
        }
        body(self);
        if self.colour {
            self.format(format_args!("{style:#}"));
        }
    }

    fn comment(&mut self, comment: &str) {
        self.styled(COMMENT, |text| text.put(comment));
    }

    fn name(&mut self, name: &str) {
        self.styled(LITERAL, |text| text.put(printable(name).as_bytes()));
    }

    fn integer(&mut self, value: impl itoa::Integer) {
        self.styled(LITERAL, |text| number::integer(text.out, value));
    }

    fn hexadecimal(&mut self, style: Style, value: u64) {
        self.styled(style, |text| text.format(format_args!("{value:#x}")));
    }

    fn value(&mut self, value: Value) {
        match value.view() {
            View::Missing => self.put("?"),
            View::Null => self.name("NULL"),
            View::Bool(value) => self.name(if value { "true" } else { "false" }),
            View::Int(value) => self.integer(value),
            View::UInt(value) => self.integer(value),
            View::Float(value) => self.styled(LITERAL, |text| number::float(text.out, value)),
            View::Double(value) => self.styled(LITERAL, |text| number::double(text.out, value)),
            View::String(bytes) => self.string(bytes.iter().map(|byte| (*byte).into())),
            View::WideString(units) => {
                self.name("L");
                self.string(units.map(Value::bits));
            }
            View::Blob(bytes) => self.styled(ADDRESS, |text| {
                text.put("blob(");
                number::integer(text.out, bytes.len());
                text.put(")");
            }),
            View::Enum(constants, value) => match constants.name_of(value) {
                Some(name) => self.name(name),
                None => self.integer(value),
            },
            View::Bitmask(constants, bits) => self.bitmask(constants, bits),
            View::Array(elements) => self.array(elements),
            View::Struct(signature, members) => {
                self.put("{");
                self.members(signature, members, &mut "");
                self.put("}");
            }
            View::Pointer(address) => self.hexadecimal(ADDRESS, address),
            View::Pair(human, _) => self.value(human),
        }
    }

    fn string(&mut self, units: impl Iterator<Item = u64>) {
        self.styled(LITERAL, |text| {
            text.put("\"");
            for unit in units.take_while(|unit| *unit != 0) {
                match u8::try_from(unit) {
                    Ok(b'\r') => {}
                    Ok(byte @ (b'"' | b'\\')) => text.put([b'\\', byte]),
                    Ok(byte @ (b' '..=b'~' | b'\t' | b'\n')) => text.put([byte]),
                    // Not true octal: apitrace prints the middle digit twice and the high one
                    // never.
                    _ => match ((unit >> 3) & 7, unit & 7) {
                        (0, low) => text.format(format_args!("\\{low}")),
                        (middle, low) => text.format(format_args!("\\{middle}{middle}{low}")),
                    },
                }
            }
            text.put("\"");
        });
    }

    fn bitmask(&mut self, constants: &Constants, mut bits: u64) {
        let mut separator = "";
        for (name, flag) in constants.named.iter() {
            let flag = *flag as u64;
            if bits & flag == flag && (flag != 0 || bits == 0) {
                self.put(separator);
                self.name(name);
                separator = " | ";
                bits &= !flag;
            }
            if bits == 0 {
                break;
            }
        }
        if bits != 0 || separator.is_empty() {
            self.put(separator);
            self.hexadecimal(LITERAL, bits);
        }
    }

    fn array(&mut self, elements: Values) {
        let lone = elements.len() == 1;
        self.put(if lone { "&" } else { "{" });
        for (index, element) in elements.enumerate() {
            if index > 0 {
                self.put(", ");
            }
            self.value(element);
        }
        if !lone {
            self.put("}");
        }
    }

    /// Members without a name are unions, whose own members take their place.
    fn members(&mut self, signature: &StructSignature, members: Values, separator: &mut &str) {
        for (name, member) in signature.members.iter().zip(members) {
            match member.view() {
                View::Struct(inner, members) if name.is_empty() => {
                    self.members(inner, members, separator)
                }
                View::Null if name.is_empty() => {}
                _ => {
                    self.format(format_args!("{separator}{} = ", printable(name)));
                    self.value(member);
                    *separator = ", ";
                }
            }
        }
    }

    fn stack_frame(&mut self, frame: &StackFrame) {
        self.put(printable(frame.module.as_deref().unwrap_or("?")).as_bytes());
        if let Some(function) = &frame.function {
            self.format(format_args!(": {}", printable(function)));
        }
        if let Some(offset) = frame.offset {
            self.format(format_args!("+{offset:#x}"));
        }
        if let Some(file) = &frame.file {
            self.format(format_args!(": {}", printable(file)));
            if let Some(line) = frame.line {
                self.format(format_args!(":{line}"));
            }
        }
        self.put("\n");
    }
}

/// A call without its number and its backtrace.
pub fn one_line(call: Call) -> String {
    let mut text = Vec::new();
    Dumper::new(DumpOptions {
        verbose: true,
        ..DumpOptions::default()
    })
    .call(call, &mut text);
    let text = String::from_utf8_lossy(&text);
    text.lines()
        .next()
        .and_then(|line| line.split_once(' '))
        .map(|parts| parts.1.to_owned())
        .unwrap_or_default()
}
