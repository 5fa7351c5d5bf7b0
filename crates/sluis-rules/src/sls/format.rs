//! Python's `str.format`. A field may take items of its value, but not attributes.

use std::iter;
use std::sync::LazyLock;

use crate::engine::{Answer, Fault, Machine, Number, OrFault, TextBuffer, Value, fault};
use crate::kernels::text::take;
use crate::pattern::{Extent, Flavour, Pattern};

const MAX_PRECISION: usize = 1000;

#[derive(Debug)]
pub(super) struct Format(Vec<Part>);

#[derive(Debug)]
enum Part {
    Literal(String),
    /// A field without a name has its number for one.
    Field {
        name: String,
        items: Vec<String>,
        spec: Spec,
    },
}

/// `[[fill]align][sign][#][0][width][grouping][.precision][kind]`
#[derive(Debug, Default)]
struct Spec {
    fill: Option<char>,
    align: Option<char>,
    sign: Option<char>,
    has_prefix: bool,
    pads_with_zeros: bool,
    width: usize,
    grouping: Option<char>,
    precision: Option<usize>,
    kind: Option<char>,
}

impl Format {
    pub(super) fn new(mut source: &str) -> Result<Self, Fault> {
        let (mut parts, mut unnamed) = (Vec::new(), 0..);
        while let Some(at) = source.find(['{', '}']) {
            let (brace, rest) = source[at..].split_at(1);
            let doubled = rest.strip_prefix(brace);
            parts.push(Part::Literal(source[..at + usize::from(doubled.is_some())].into()));
            if let Some(rest) = doubled {
                source = rest;
                continue;
            }
            let field;
            (field, source) =
                rest.split_once('}').filter(|_| brace == "{").or_fault("the format has a lone brace; double it")?;
            let (field, spec) = field.split_once(':').unwrap_or((field, ""));
            let mut path = field.trim_end_matches("!s").split('[').map(|piece| piece.trim_end_matches(']').to_owned());
            let name = path
                .next()
                .filter(|name| !name.is_empty())
                .or_else(|| unnamed.next().map(|number: usize| number.to_string()));
            let name = name
                .filter(|name| !name.contains(['.', '!', '{']))
                .ok_or_else(|| fault!("`{{{field}}}` is not supported in a format"))?;
            parts.push(Part::Field { name, items: path.collect(), spec: Spec::new(spec)? });
        }
        parts.push(Part::Literal(source.into()));
        Ok(Self(parts))
    }

    /// With what `find` gives for each name.
    pub(super) fn fill<'a>(
        &self,
        call: &mut Machine<'a>,
        mut find: impl FnMut(&mut Machine<'a>, &str) -> Answer<'a>,
    ) -> Answer<'a> {
        let mut out = call.buffer();
        for part in &self.0 {
            match part {
                Part::Literal(text) => out.push(text),
                Part::Field { name, items, spec } => {
                    let value = items.iter().try_fold(find(call, name)?, |value, key| item(value, key))?;
                    spec.write(call, value, &mut out)?;
                }
            }
        }
        call.finish_text(out).map(Value::Text)
    }
}

fn item<'a>(value: Value<'a>, key: &str) -> Answer<'a> {
    let found = match value {
        Value::List(items) => key.parse().ok().and_then(|index: usize| items.get(index)),
        Value::Map(pairs) => {
            pairs.iter().find(|pair| pair.0.as_text_bytes() == Some(key.as_bytes())).map(|pair| &pair.1)
        }
        _ => None,
    };
    found.copied().ok_or_else(|| fault!("{value} has no item `{key}`"))
}

impl Spec {
    fn new(source: &str) -> Result<Self, Fault> {
        static GRAMMAR: LazyLock<Pattern> = LazyLock::new(|| {
            let grammar = r"(?s)(?:(.)?([<>=^]))?([-+ ])?(#)?(0)?([0-9]+)?([,_])?(?:\.([0-9]+))?([sdboxXeEfFgG%])?";
            Pattern::new(grammar, Flavour::Re2, Extent::Whole).expect("a test formats with it")
        });
        let arena = sluis_log::Arena::new();
        let groups =
            GRAMMAR.find(source, 0, &arena)?.ok_or_else(|| Value::Text(source).is_not("a format specification"))?;
        let character = |group| groups.get(group).and_then(|text| text.chars().next());
        let [width, precision] = [6, 8].map(|group| groups.get(group).map(str::parse::<usize>).transpose());
        let precision = Some(precision?).filter(|precision| *precision <= Some(MAX_PRECISION));
        Ok(Self {
            fill: character(1),
            align: character(2),
            sign: character(3).filter(|&sign| sign != '-'),
            has_prefix: character(4).is_some(),
            pads_with_zeros: character(5).is_some(),
            width: width?.unwrap_or(0),
            grouping: character(7),
            precision: precision.ok_or_else(|| fault!("a precision is at most {MAX_PRECISION}"))?,
            kind: character(9),
        })
    }

    fn write<'a>(&self, call: &Machine<'a>, value: Value<'a>, out: &mut TextBuffer<'_>) -> Result<(), Fault> {
        let text = match (value, self.kind) {
            (Value::Null, None | Some('s')) => "None",
            (Value::Bool(truth), None | Some('s')) => {
                if truth {
                    "True"
                } else {
                    "False"
                }
            }
            (Value::Int(_) | Value::Float(_), _) | (_, Some('%' | 'A'..='r' | 'x')) => {
                return self.write_number(call, value, out);
            }
            _ => call.text_of(value)?,
        };
        self.pad("", self.precision.map_or(text, |count| take(text, count)), '<', out);
        Ok(())
    }

    fn write_number<'a>(&self, call: &Machine<'a>, value: Value<'a>, out: &mut TextBuffer<'_>) -> Result<(), Fault> {
        let number = value.as_number().ok_or_else(|| value.is_not("a number; convert it with ct_int or ct_float"))?;
        let (size, precision) = (number.float().abs(), self.precision.unwrap_or(6));
        let (prefix, digits) = match (number, self.kind.map(|kind| kind.to_ascii_lowercase())) {
            (Number::Int(whole), None | Some('d')) => ("", whole.unsigned_abs().to_string()),
            (Number::Int(whole), Some('b')) => ("0b", format!("{:b}", whole.unsigned_abs())),
            (Number::Int(whole), Some('o')) => ("0o", format!("{:o}", whole.unsigned_abs())),
            (Number::Int(whole), Some('x')) => ("0x", format!("{:x}", whole.unsigned_abs())),
            (_, None) if self.precision.is_none() => ("", call.text_of(size.into())?.into()),
            (_, Some('f')) => ("", format!("{size:.precision$}")),
            (_, Some('%')) => ("", format!("{:.precision$}%", size * 100.0)),
            (_, Some('e')) => ("", with_python_exponent(&format!("{size:.precision$e}"))),
            (_, None | Some('g')) => ("", general(size, precision.max(1), self.kind.is_none())),
            _ => return Err(value.is_not("of the kind that the format wants")),
        };
        let sign = number.float().is_sign_negative().then_some('-').or(self.sign);
        let head = String::from_iter(sign) + if self.has_prefix { prefix } else { "" };
        let digits = self.grouping.map_or(digits.clone(), |mark| grouped(&digits, mark, !prefix.is_empty()));
        let cased = |text: String| {
            if self.kind.is_some_and(|kind| kind.is_ascii_uppercase()) { text.to_uppercase() } else { text }
        };
        self.pad(&cased(head), &cased(digits), if self.pads_with_zeros { '=' } else { '>' }, out);
        Ok(())
    }

    fn pad(&self, head: &str, body: &str, usual: char, out: &mut TextBuffer<'_>) {
        let missing = self.width.saturating_sub(head.len() + body.chars().count());
        let padding = |count| iter::repeat_n(self.fill.unwrap_or(if self.pads_with_zeros { '0' } else { ' ' }), count);
        let (before, inside) = match self.align.unwrap_or(usual) {
            '>' => (missing, 0),
            '^' => (missing / 2, 0),
            '=' => (0, missing),
            _ => (0, 0),
        };
        out.push_chars(padding(before).chain(head.chars()).chain(padding(inside)));
        out.push(body);
        out.push_chars(padding(missing - before - inside));
    }
}

/// Rust's `1e5` as `1e+05`.
pub(super) fn with_python_exponent(number: &str) -> String {
    let parts = number.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?)));
    parts.map_or_else(|| number.into(), |(digits, exponent)| format!("{digits}e{exponent:+03}"))
}

/// To so many significant digits, with an exponent only if they do not reach the point.
fn general(size: f64, digits: usize, keeps_point: bool) -> String {
    let trimmed = |text: &str| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }.to_owned()
    };
    let scientific = format!("{size:.*e}", digits - 1);
    let Some((mantissa, exponent)) = scientific.split_once('e') else { return scientific.to_lowercase() };
    match exponent.parse::<isize>() {
        Ok(exponent) if (-4..digits as isize - isize::from(keeps_point)).contains(&exponent) => {
            let plain = trimmed(&format!("{size:.*}", (digits - 1).saturating_add_signed(-exponent)));
            if keeps_point && !plain.contains('.') { plain + ".0" } else { plain }
        }
        _ => with_python_exponent(&format!("{}e{exponent}", trimmed(mantissa))),
    }
}

/// With a mark between each three whole digits, or each four if they are not decimal.
fn grouped(digits: &str, mark: char, is_bits: bool) -> String {
    let whole = digits.find(|digit: char| !is_bits && !digit.is_ascii_digit()).unwrap_or(digits.len());
    let is_marked =
        |place: usize| (1..whole).contains(&place) && (whole - place).is_multiple_of(if is_bits { 4 } else { 3 });
    digits
        .char_indices()
        .flat_map(|(place, digit)| is_marked(place).then_some(mark).into_iter().chain([digit]))
        .collect()
}
