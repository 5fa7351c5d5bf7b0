//! SPL's functions, by family. [`signature`](super::signature) explains the notation.

mod array;
mod binary;
mod conditional;
mod json;
mod map;
mod math;
mod operators;
mod text;
mod time;
mod url;

pub(super) use self::operators::OPERATORS;
use crate::Family;

pub(crate) static FAMILIES: &[Family] = &[
    Family { title: "Conditions", functions: conditional::FUNCTIONS },
    Family { title: "Text", functions: text::FUNCTIONS },
    Family { title: "Regular expressions", functions: text::REGEX },
    Family { title: "Mathematics", functions: math::FUNCTIONS },
    Family { title: "Bits", functions: math::BITWISE },
    Family { title: "Bytes and hashes", functions: binary::FUNCTIONS },
    Family { title: "URLs", functions: url::FUNCTIONS },
    Family { title: "JSON", functions: json::FUNCTIONS },
    Family { title: "Dates and times", functions: time::FUNCTIONS },
    Family { title: "Arrays", functions: array::FUNCTIONS },
    Family { title: "Maps", functions: map::FUNCTIONS },
];
