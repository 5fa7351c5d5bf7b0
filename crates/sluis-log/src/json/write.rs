//! Writes compact JSON that is always valid UTF-8. Only what JSON demands is escaped.

use super::special;
use crate::{Field, Log};

/// Writes a log as one object and a newline. Every value is a string, or null.
#[inline]
pub fn write_log(out: &mut Vec<u8>, log: Log<'_, '_>) {
    write_object(out, log.fields());
    out.push(b'\n');
}

/// Writes fields as one object.
#[inline]
pub fn write_object<'f>(out: &mut Vec<u8>, fields: impl IntoIterator<Item = &'f Field<'f>>) {
    out.push(b'{');
    for field in fields {
        write_string(out, field.name);
        out.push(b':');
        match field.value {
            Some(value) => write_string(out, value),
            None => out.extend_from_slice(b"null"),
        }
        out.push(b',');
    }
    out.pop_if(|last| *last == b',');
    out.push(b'}');
}

/// A log as one object.
pub fn log_text(log: Log<'_, '_>) -> String {
    let mut line = Vec::new();
    write_object(&mut line, log.fields());
    String::from_utf8_lossy(&line).into_owned()
}

/// Writes a string with its quotes. Bytes that are not UTF-8 become U+FFFD.
#[inline]
pub fn write_string(out: &mut Vec<u8>, text: &[u8]) {
    out.push(b'"');
    if special::is_plain(text) {
        out.extend_from_slice(text);
    } else {
        write_escaped(out, String::from_utf8_lossy(text).as_bytes());
    }
    out.push(b'"');
}

fn write_escaped(out: &mut Vec<u8>, mut text: &[u8]) {
    while let Some(index) = special::find(text) {
        out.extend_from_slice(&text[..index]);
        match text[index] {
            b'\n' => out.extend_from_slice(b"\\n"),
            b'\r' => out.extend_from_slice(b"\\r"),
            b'\t' => out.extend_from_slice(b"\\t"),
            0x08 => out.extend_from_slice(b"\\b"),
            0x0c => out.extend_from_slice(b"\\f"),
            byte @ (b'"' | b'\\') => out.extend_from_slice(&[b'\\', byte]),
            byte => {
                let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble & 0xf)];
                out.extend_from_slice(&[b'\\', b'u', b'0', b'0', digit(byte >> 4), digit(byte)]);
            }
        }
        text = &text[index + 1..];
    }
    out.extend_from_slice(text);
}
