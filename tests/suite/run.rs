//! Runs the binary, and reads what it prints.

use std::fs;
use std::path::{Path, PathBuf};

use assert_cmd::Command;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_glprof");

pub fn glprof() -> Command {
    let mut command = Command::new(BINARY);
    command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    command
}

pub struct Trace {
    pub path: PathBuf,
    pub folder: TempDir,
}

pub struct Output {
    pub code: Option<i32>,
    pub bytes: Vec<u8>,
    pub text: String,
    pub messages: String,
}

pub struct Image {
    pub width: usize,
    pub height: usize,
    pub pixels: Vec<[u8; 3]>,
}

impl From<&mut Command> for Output {
    fn from(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            text: text(&output.stdout),
            messages: text(&output.stderr),
            bytes: output.stdout,
        }
    }
}

impl Trace {
    pub fn new(bytes: &[u8]) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("test.trace");
        fs::write(&path, bytes).unwrap();
        Self { path, folder }
    }

    pub fn sample(name: &str) -> Self {
        Self::new(
            &fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("traces/{name}.trace")))
                .unwrap(),
        )
    }

    /// A command line, with the trace after it, that runs in the trace's folder.
    pub fn command(&self, line: &str) -> Command {
        let mut command = glprof();
        command
            .current_dir(self.folder.path())
            .args(line.split_whitespace())
            .arg(&self.path);
        command
    }

    pub fn attempt(&self, line: &str) -> Output {
        (&mut self.command(line)).into()
    }

    pub fn run(&self, line: &str) -> Output {
        let output = self.attempt(line);
        assert_eq!(output.code, Some(0), "{line}: {}", output.messages);
        output
    }

    /// As [`Self::run`], for a trace in which nothing is amiss.
    pub fn clean(&self, line: &str) -> Output {
        let output = self.run(line);
        assert!(
            !output.messages.contains("warning"),
            "{line}: {}",
            output.messages
        );
        output
    }

    pub fn picture(&self, call: u64) -> Image {
        self.clean(&format!("replay -s - -S {call}")).image()
    }
}

impl Output {
    /// The fields of each line that starts with a keyword, after it.
    pub fn rows(&self, keyword: &str) -> Vec<Vec<&str>> {
        self.text
            .lines()
            .filter_map(|line| line.strip_prefix(keyword)?.strip_prefix(' '))
            .map(|rest| rest.split(' ').collect())
            .collect()
    }

    /// A column of the text format, for each record of a call.
    pub fn column(&self, call: u64, name: &str) -> Vec<Option<u64>> {
        let index = self.rows("# call")[0]
            .iter()
            .position(|column| *column == name)
            .unwrap();
        self.rows("call")
            .iter()
            .filter(|row| row[0] == call.to_string())
            .map(|row| row[index].parse().ok())
            .collect()
    }

    pub fn value(&self, call: u64, name: &str) -> Option<u64> {
        let values = self.column(call, name);
        assert_eq!(
            values.len(),
            1,
            "records of call {call} in:\n{}{}",
            self.text,
            self.messages
        );
        values[0]
    }

    pub fn pixels(&self, call: u64) -> u64 {
        self.value(call, "pixels")
            .unwrap_or_else(|| panic!("call {call} has no pixels: {}", self.messages))
    }

    pub fn frames(&self) -> usize {
        self.rows("frame end").len()
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.text).unwrap()
    }

    /// The first picture of a PNM stream.
    pub fn image(&self) -> Image {
        let parts: Vec<_> = self.bytes.splitn(5, |byte| *byte == b'\n').collect();
        let (width, height) = str::from_utf8(parts[2]).unwrap().split_once(' ').unwrap();
        let width = width.parse().unwrap();
        let height = height.parse().unwrap();
        Image {
            width,
            height,
            pixels: parts[4].as_chunks().0[..width * height].to_vec(),
        }
    }

    #[track_caller]
    pub fn says(&self, part: &str) -> &Self {
        assert!(
            self.messages.contains(part),
            "no {part:?} in: {}",
            self.messages
        );
        self
    }

    #[track_caller]
    pub fn prints(&self, part: &str) -> &Self {
        assert!(self.text.contains(part), "no {part:?} in: {}", self.text);
        self
    }
}

impl Image {
    pub fn count(&self, color: [u8; 3]) -> usize {
        self.pixels.iter().filter(|pixel| **pixel == color).count()
    }

    pub fn green(&self) -> usize {
        self.count([0, 255, 0])
    }
}
