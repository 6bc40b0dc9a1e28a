//! Numbers as text, appended to a buffer without going through `fmt` where speed matters.

use std::io::Write;

#[inline]
pub fn integer(out: &mut Vec<u8>, value: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// Powers of ten that a double holds exactly.
const POWERS: [f64; 23] = {
    let mut powers = [1.0; 23];
    let mut index = 1;
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10.0;
        index += 1;
    }
    powers
};

/// Appends what C's `%.7g` prints.
pub fn float(out: &mut Vec<u8>, value: f32) {
    general::<7>(out, value.into(), value.is_sign_negative());
}

/// Appends what C's `%.16g` prints.
pub fn double(out: &mut Vec<u8>, value: f64) {
    general::<16>(out, value, value.is_sign_negative());
}

#[inline]
fn general<const DIGITS: usize>(out: &mut Vec<u8>, value: f64, negative: bool) {
    if negative {
        out.push(b'-');
    }
    let value = value.abs();
    if value < 10.0 && f64::from(value as u8) == value {
        return out.push(b'0' + value as u8);
    }
    if !value.is_finite() {
        return out.extend_from_slice(if value.is_nan() { b"nan" } else { b"inf" });
    }
    let (mantissa, exponent) =
        round_quickly::<DIGITS>(value).unwrap_or_else(|| round::<DIGITS>(value));
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(mantissa).as_bytes();
    let length = digits
        .iter()
        .rposition(|digit| *digit != b'0')
        .map_or(1, |last| last + 1);
    let scientific = exponent < -4 || exponent >= DIGITS as i32;
    if !scientific && exponent < 0 {
        out.extend_from_slice(&b"0.000"[..(1 - exponent) as usize]);
        return out.extend_from_slice(&digits[..length]);
    }
    let whole = if scientific { 1 } else { exponent as usize + 1 };
    out.extend_from_slice(&digits[..whole]);
    if length > whole {
        out.push(b'.');
        out.extend_from_slice(&digits[whole..length]);
    }
    if scientific {
        write!(out, "e{exponent:+03}").expect("a vector takes every write");
    }
}

/// The leading digits and decimal exponent in integer arithmetic, for magnitudes where that is
/// exact.
#[inline]
fn round_quickly<const DIGITS: usize>(value: f64) -> Option<(u64, i32)> {
    let binary_exponent = (value.to_bits() >> 52) as i32 - 1023;
    let significand = u128::from(value.to_bits() & ((1 << 52) - 1) | 1 << 52);
    let shift = u32::try_from(52 - binary_exponent)
        .ok()
        .filter(|shift| (1..128).contains(shift))?;
    // 1233 / 4096 is log10(2), so this is the decimal exponent or one less.
    let estimate = (binary_exponent * 1233) >> 12;
    let limit = POWERS[DIGITS] as u64;
    (estimate..=estimate + 1).find_map(|exponent| {
        let scale = usize::try_from(DIGITS as i32 - 1 - exponent)
            .ok()
            .filter(|scale| *scale < 20)?;
        let scaled = significand * u128::from(POWERS[scale] as u64);
        let whole = (scaled >> shift) as u64;
        let rest = scaled & ((1 << shift) - 1);
        let half = 1 << (shift - 1);
        let rounded = whole + u64::from(rest > half || (rest == half && whole % 2 == 1));
        (whole >= limit / 10 && rounded < limit).then_some((rounded, exponent))
    })
}

#[cold]
fn round<const DIGITS: usize>(value: f64) -> (u64, i32) {
    let text = format!("{value:.*e}", DIGITS - 1).replace('.', "");
    let parts = text.split_once('e');
    let parsed =
        parts.and_then(|(digits, exponent)| digits.parse().ok().zip(exponent.parse().ok()));
    parsed.expect("this is how finite numbers are formatted")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_read_as_printf_writes_them() {
        for (value, text) in [
            (0.0, "0"),
            (-0.0, "-0"),
            (0.1, "0.1"),
            (100.0, "100"),
            (1e7, "1e+07"),
            (9_999_999.0, "9999999"),
            (1_234_567.5, "1234568"),
            (1_234_568.5, "1234568"),
            (0.999_999_94, "0.9999999"),
            (1e-4, "0.0001"),
            (-1.5e-5, "-1.5e-05"),
            (f32::MAX, "3.402823e+38"),
            (f32::NEG_INFINITY, "-inf"),
        ] {
            let mut out = Vec::new();
            float(&mut out, value);
            assert_eq!(String::from_utf8_lossy(&out), text);
        }
    }

    #[test]
    fn quick_rounding_agrees_with_the_standard_library() {
        let mut compared = 0;
        for bits in (1..f32::MAX.to_bits()).step_by(20_011) {
            let value = f64::from(f32::from_bits(bits));
            if let Some(quick) = round_quickly::<7>(value) {
                assert_eq!(quick, round::<7>(value), "{value}");
                compared += 1;
            }
            if let Some(quick) = round_quickly::<16>(value / 3.0) {
                assert_eq!(quick, round::<16>(value / 3.0), "{value}");
            }
        }
        assert!(compared > 20_000);
    }
}
