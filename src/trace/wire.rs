//! The bytes that say what follows in a trace.

/// Before a value.
pub mod tag {
    pub const NULL: u8 = 0;
    pub const FALSE: u8 = 1;
    pub const TRUE: u8 = 2;
    pub const NEGATIVE: u8 = 3;
    pub const UNSIGNED: u8 = 4;
    pub const FLOAT: u8 = 5;
    pub const DOUBLE: u8 = 6;
    pub const STRING: u8 = 7;
    pub const BLOB: u8 = 8;
    pub const ENUM: u8 = 9;
    pub const BITMASK: u8 = 10;
    pub const ARRAY: u8 = 11;
    pub const STRUCT: u8 = 12;
    pub const POINTER: u8 = 13;
    pub const PAIR: u8 = 14;
    pub const WIDE_STRING: u8 = 15;
}

/// Before a part of a call.
pub mod detail {
    pub const END: u8 = 0;
    pub const ARGUMENT: u8 = 1;
    pub const RESULT: u8 = 2;
    pub const THREAD: u8 = 3;
    pub const BACKTRACE: u8 = 4;
    pub const FLAGS: u8 = 5;
}

/// Before a part of a stack frame.
pub mod frame_part {
    pub const END: u8 = 0;
    pub const MODULE: u8 = 1;
    pub const FUNCTION: u8 = 2;
    pub const FILE: u8 = 3;
    pub const LINE: u8 = 4;
    pub const OFFSET: u8 = 5;
}
