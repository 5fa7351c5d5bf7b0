//! How a position in a shard is spelled: base64 of its decimal digits.
//!
//! Clients do arithmetic on cursors and compare them as text, so one position always has one spelling.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use crate::{ApiError, ErrorCode};

const PADDING_OPTIONAL: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// The cursor of a position.
pub fn encode(position: u64) -> String {
    PADDING_OPTIONAL.encode(position.to_string())
}

/// The position of a cursor. It may lack its padding, or end in the newline that Python's encoder adds.
pub fn decode(cursor: &str) -> Result<u64, ApiError> {
    let position = || {
        let digits = PADDING_OPTIONAL.decode(cursor.trim_ascii_end()).ok()?;
        let signed: i64 = str::from_utf8(&digits).ok()?.parse().ok()?;
        u64::try_from(signed).ok()
    };
    position()
        .ok_or_else(|| ErrorCode::InvalidCursor.because(format!("{cursor:?} is not a cursor; GetCursor gives one")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_spelling_is_written_and_three_are_read() {
        assert_eq!(encode(1447299606896632356), "MTQ0NzI5OTYwNjg5NjYzMjM1Ng==");
        for ending in ["==", "", "==\n"] {
            let cursor = format!("MTQ0NzI5OTYwNjg5NjYzMjM1Ng{ending}");
            assert_eq!(decode(&cursor), Ok(1447299606896632356));
        }
    }

    #[test]
    fn anything_but_a_position_is_an_invalid_cursor() {
        let spelled = ["-1", "1.5", "9223372036854775808"].map(|text| PADDING_OPTIONAL.encode(text));
        for cursor in spelled.iter().map(String::as_str).chain(["", "not-a-cursor"]) {
            assert_eq!(decode(cursor).unwrap_err().code, ErrorCode::InvalidCursor, "{cursor}");
        }
    }
}
