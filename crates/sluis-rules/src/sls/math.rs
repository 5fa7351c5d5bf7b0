//! Conversions and arithmetic. Where Python would raise an error, the log fails.

use std::iter;

use crate::Function;
use crate::engine::{Answer, Machine, Number, OrFault, Value, fault};
use crate::function::{refused, row};
use crate::kernels::number::{self, dividing, to_int, to_whole};
use crate::kernels::text;

#[rustfmt::skip]
pub(super) static CONVERSIONS: &[Function] = &[
    row("ct_int(value, base=10)", "An integer. A float is cut towards zero.", (r#"ct_int("ff", base=16)"#, "255"), to_int),
    row("ct_float(value)", "A float.", (r#"ct_float(v("n"))"#, "13.0"), |call| Ok(call.float(0)?.into())),
    row("ct_str(value)", "Text.", (r#"op_add(ct_str(1), "2")"#, "12"), |call| Ok(call.optional(0, Machine::text)?.unwrap_or("None").into())),
    row("ct_bool(value) -> bool", "Whether it is anything but `None`, zero or empty.", (r#"ct_bool("0")"#, "true"), |call| Ok(call.is_truthy(0).into())),
    row("ct_chr(number)", "The character of a code point.", ("ct_chr(78)", "N"), text::character),
    row("ct_ord(character)", "The code point of a character.", (r#"ct_ord("N")"#, "78"), text::code_point),
    row("ct_hex(number)", "In base 16.", (r#"ct_hex(v("n"))"#, "0xd"), |call| signed(call, |size| format!("{size:#x}"))),
    row("ct_oct(number)", "In base 8.", ("ct_oct(-8)", "-0o10"), |call| signed(call, |size| format!("{size:#o}"))),
    row("ct_bin(number)", "In base 2.", ("ct_bin(5)", "0b101"), |call| signed(call, |size| format!("{size:#b}"))),
    row("bin2hex(bytes)", "Two hex digits for each byte.", (r#"bin2hex(b"AB")"#, "4142"), |call| call.display(hex::encode(call.bytes(0)?))),
    refused("bin2oct(...)", "the vendor's manual says octal and shows hex; use `bin2hex`"),
];

#[rustfmt::skip]
pub(super) static FUNCTIONS: &[Function] = &[
    row("op_sum(number...)", "The sum. Here and below, text is read as a number.", (r#"op_sum(v("n"), 1)"#, "14"), number::add),
    row("op_sub(number, other)", "The difference.", (r#"op_sub(v("n"), 0.5)"#, "12.5"), number::subtract),
    row("op_mul(value, other)", "The product, or a text or a list so many times. Text is not read as a number.", (r#"op_mul(v("n"), 2)"#, "1313"), multiply),
    row("op_div_true(number, divisor)", "The quotient, as a float.", ("op_div_true(6, 2)", "3.0"), |call| dividing(call, |call| Ok((call.float(0)? / call.float(1)?).into()))),
    row("op_div_floor(number, divisor)", "The quotient, rounded down.", ("op_div_floor(-7, 2)", "-4"), |call| dividing(call, |call| number::fold(call, floor_quotient, |one, other| ((one - modulo(one, other)) / other).round()))),
    row("op_mod(number, divisor)", "The remainder, with the divisor's sign.", ("op_mod(-7, 2)", "1"), |call| dividing(call, |call| number::fold(call, |one, other| Some(one.wrapping_sub(floor_quotient(one, other)?.wrapping_mul(other))), modulo))),
    row("op_pow(number, exponent)", "The power.", ("op_pow(2, 10)", "1024"), power),
    row("op_abs(number)", "Its size.", ("op_abs(-3)", "3"), number::absolute),
    row("op_neg(number)", "Its opposite.", (r#"op_neg(v("n"))"#, "-13"), number::negate),
    row("op_round(number, digits=None)", "Rounded, with ties to even. Without `digits` it is an integer.", ("op_round(7.386, 2)", "7.39"), round),
    row("mat_ceil(number)", "Rounded up.", ("mat_ceil(4.1)", "5"), |call| to_whole(call, f64::ceil)),
    row("mat_floor(number)", "Rounded down.", ("mat_floor(-4.1)", "-5"), |call| to_whole(call, f64::floor)),
    row("mat_fabs(number)", "Its size, as a float.", ("mat_fabs(-3)", "3.0"), |call| real(call, f64::abs)),
    row("mat_sqrt(number)", "The square root.", ("mat_sqrt(9)", "3.0"), |call| real(call, f64::sqrt)),
    row("mat_exp(number)", "e to that power.", ("mat_exp(0)", "1.0"), |call| real(call, f64::exp)),
    row("mat_log(number, base=MATH_E)", "The logarithm.", ("mat_log(8, 2)", "3.0"), |call| finite(call, call.float(0)?.ln() / call.float(1)?.ln())),
    row("mat_log10(number)", "The logarithm to base 10.", ("mat_log10(1000)", "3.0"), |call| real(call, f64::log10)),
    row("mat_hypot(x, y)", "The distance from the origin.", ("mat_hypot(3, 4)", "5.0"), |call| finite(call, call.float(0)?.hypot(call.float(1)?))),
    row("mat_sin(radians)", "The sine.", ("mat_sin(0)", "0.0"), |call| real(call, f64::sin)),
    row("mat_cos(radians)", "The cosine.", ("mat_cos(0)", "1.0"), |call| real(call, f64::cos)),
    row("mat_tan(radians)", "The tangent.", ("op_round(mat_tan(1), 3)", "1.557"), |call| real(call, f64::tan)),
    row("mat_asin(number)", "The arc sine.", ("op_round(mat_asin(1), 3)", "1.571"), |call| real(call, f64::asin)),
    row("mat_acos(number)", "The arc cosine.", ("mat_acos(1)", "0.0"), |call| real(call, f64::acos)),
    row("mat_atan(number)", "The arc tangent.", ("op_round(mat_atan(1), 3)", "0.785"), |call| real(call, f64::atan)),
    row("mat_atan2(y, x)", "The angle of `y / x`.", ("op_round(mat_atan2(0, -1), 3)", "3.142"), |call| finite(call, call.float(0)?.atan2(call.float(1)?))),
    row("mat_atanh(number)", "The inverse hyperbolic tangent.", ("op_round(mat_atanh(0.5), 3)", "0.549"), |call| real(call, f64::atanh)),
    row("mat_degrees(radians)", "In degrees.", ("mat_degrees(MATH_PI)", "180.0"), |call| real(call, f64::to_degrees)),
    row("mat_radians(degrees)", "In radians.", ("mat_radians(180)", "3.141592653589793"), |call| real(call, f64::to_radians)),
];

fn signed<'a>(call: &mut Machine<'a>, digits: fn(u64) -> String) -> Answer<'a> {
    let number = call.int(0)?;
    call.display(format_args!("{}{}", if number < 0 { "-" } else { "" }, digits(number.unsigned_abs())))
}

fn round<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    match (call.number(0)?, call.optional(1, Machine::int)?) {
        (_, None) => to_whole(call, f64::round_ties_even),
        // By the float's exact decimal value, which scaling it would blur.
        (Number::Float(float), Some(digits @ 0..=330)) => {
            Ok(format!("{float:.*}", digits as usize).parse::<f64>()?.into())
        }
        _ => number::at_digits(call, f64::round_ties_even),
    }
}

fn multiply<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let (repeated, times) = match (call.value(0), call.value(1)) {
        (one, other) if one.as_number().and(other.as_number()).is_some() => return number::multiply(call),
        (Value::Int(times), repeated) | (repeated, Value::Int(times)) => (repeated, times.max(0) as usize),
        (one, other) => return Err(fault!("{one} cannot be multiplied by {other}")),
    };
    match repeated {
        Value::List(items) => call.make_list(items.iter().copied().cycle().take(items.len().saturating_mul(times))),
        _ => {
            let text = call.text_of(repeated)?;
            call.make_text(|out| {
                out.push_chars(iter::repeat_n(text, if text.is_empty() { 0 } else { times }).flat_map(str::chars))
            })
        }
    }
}

fn floor_quotient(one: i64, other: i64) -> Option<i64> {
    Some(one.checked_div(other)? - i64::from(one % other != 0 && (one < 0) != (other < 0)))
}

fn modulo(one: f64, other: f64) -> f64 {
    let rest = one % other;
    if rest != 0.0 && (rest < 0.0) != (other < 0.0) { rest + other } else { rest.copysign(other) }
}

fn power<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    match (call.number(0)?, call.number(1)?) {
        (Number::Int(_), Number::Int(0..)) => {
            number::fold(call, |base, exponent| base.checked_pow(exponent.try_into().ok()?), f64::powf)
        }
        (base, exponent) => finite(call, base.float().powf(exponent.float())),
    }
}

fn real<'a>(call: &Machine<'a>, function: fn(f64) -> f64) -> Answer<'a> {
    finite(call, function(call.float(0)?))
}

fn finite<'a>(call: &Machine<'a>, result: f64) -> Answer<'a> {
    (result.is_finite() || !call.float(0)?.is_finite())
        .then_some(result.into())
        .or_fault("there is no result for this number")
}
