//! Tells when a driver has compiled a shader within a draw.

use rustc_hash::FxHashSet;

use super::process::ProcessStatistics;

/// No shader is compiled faster than this, even from a cache.
const LEAST_COMPILE_NS: u64 = 200_000;
/// A program's first draw that takes this long has compiled it, even if no new code shows.
const FIRST_DRAW_COMPILE_NS: u64 = 1_000_000;

#[derive(Default)]
pub(super) struct CompileWatch {
    /// The recorded programs that have been used since they were linked.
    used_programs: FxHashSet<u32>,
    latest_program: u32,
    code_size: Option<u64>,
}

impl CompileWatch {
    /// Code that has appeared so far is no later draw's.
    pub fn reset(&mut self, process: &ProcessStatistics) {
        self.code_size = process.code_size();
    }

    pub fn linked(&mut self, program: u32) {
        self.used_programs.remove(&program);
        self.latest_program = 0;
    }

    /// Says whether this is the program's first use.
    #[inline]
    pub fn used(&mut self, program: u32) -> bool {
        std::mem::replace(&mut self.latest_program, program) != program
            && program != 0
            && self.used_programs.insert(program)
    }

    /// Looking takes a system call, which within a span is worth it only after a long call.
    #[inline]
    pub fn has_compiled(
        &mut self,
        process: &ProcessStatistics,
        program: u32,
        duration_ns: u64,
        ends_span: bool,
    ) -> bool {
        let first_use = self.used(program);
        if duration_ns
            < if ends_span {
                LEAST_COMPILE_NS
            } else {
                FIRST_DRAW_COMPILE_NS
            }
        {
            return false;
        }
        let before = std::mem::replace(&mut self.code_size, process.code_size());
        self.code_size > before || (first_use && duration_ns >= FIRST_DRAW_COMPILE_NS)
    }
}
