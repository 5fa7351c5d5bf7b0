//! Reads, sets and removes fields. A log's metadata can be read under CLS's names, and is never removed.

use sluis_log::reserved;

use super::documents;
use crate::Function;
use crate::engine::{Answer, Constant, Expr, Fault, Machine, Name, Policy, Prepared, Value, fault, ready};
use crate::error::Checked;
use crate::function::{flow, row, statement};
use crate::kernels::by_pattern::{self, FieldFilter, Packing};
use crate::kernels::fields;
use crate::pattern::Flavour;
use crate::script::{Call, Lowering, Syntax, flows};

#[rustfmt::skip]
pub(super) static FUNCTIONS: &[Function] = &[
    row("v(field: field)", "A field's value, or null.", (r#"v("n")"#, "13"), value),
    flow(r#"fields_set(name..., value..., mode: mode="overwrite")"#, "Writes fields. Null is not written, and the literal `True` is written `TRUE`.", (r#"fields_set("a", True, "b", has_field("n"))"#, "a=TRUE b=true"), set),
    statement("fields_drop(name: field..., regex=False, nest=False)", "Removes fields. With `nest`, `f.a` is the member `a` of the JSON in `f`.", (r#"fields_drop("n", "doc.k.m", nest=True)"#, r#"doc={"k":{}} -n"#), remove).settings(0, Removal::prepare).reads_all(),
    flow("fields_keep(name..., regex=False)", "Removes all other fields.", (r#"fields_keep("n|p.*", regex=True)"#, "-text -doc"), flows::keep_fields).settings(0, |call| ready(filter(call, call.count() - 1)?)),
    statement("fields_rename(old..., new..., regex=False)", "Renames fields, over any that have the new names.", (r#"fields_rename("n", "count")"#, "count=13 -n"), by_pattern::rename::<true>).settings(0, |call| ready(by_pattern::renaming(call, Flavour::Java)?)).reads_all(),
    statement(r#"fields_pack(output, include=".*", exclude="", drop_packed=False)"#, "Writes fields as one JSON object.", (r#"fields_pack("all", "n")"#, r#"all={"n":"13"}"#), by_pattern::pack).settings(0, |call| ready(Packing::new(call, Flavour::Java)?)).reads_all(),
    row("has_field(field: field) -> bool", "Whether the log has the field, even empty.", (r#"has_field("n")"#, "true"), fields::has::<true>),
    row("not_has_field(field: field) -> bool", "Whether the log lacks the field.", (r#"not_has_field("n")"#, "false"), fields::has::<false>),
];

fn value<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let name = call.text(0)?;
    let own = call.field(Name::new(name));
    let metadata = match name {
        _ if !own.is_null() => return Ok(own),
        "__TIMESTAMP__" => {
            let [seconds, nanoseconds] =
                [reserved::TIME, reserved::NANOS].map(|name| call.field(Name::new(name)).int().ok());
            return Ok(seconds
                .and_then(|seconds| seconds.checked_mul(1000)?.checked_add(nanoseconds.unwrap_or(0) / 1_000_000))
                .into());
        }
        "__SOURCE__" => reserved::SOURCE,
        "__FILENAME__" => reserved::PATH,
        "__HOSTNAME__" => reserved::HOSTNAME,
        _ if let Some(key) = name.strip_prefix("__TAG__.") => &[reserved::TAG_PREFIX, key].concat(),
        _ => return Ok(Value::Null),
    };
    Ok(call.field(Name::new(metadata)))
}

fn set(lowering: &mut Lowering<'_>, call: &Call<'_>) -> Checked<bool> {
    let mut arguments = lowering.arguments(call)?;
    for (argument, node) in arguments.iter_mut().zip(call.nodes()) {
        if let Syntax::Literal(Constant::Bool(truth)) = node.syntax {
            *argument = Expr::text(if truth { "TRUE" } else { "FALSE" });
        }
    }
    lowering.builder.run(call.name, fields::write_pairs, arguments, Policy::STRICT);
    Ok(true)
}

/// Of the arguments before `count`, which says whether they are regexes.
fn filter(call: &Machine<'_>, count: usize) -> Result<FieldFilter, Fault> {
    let names = (0..count).map(|index| call.text(index)).collect::<Result<Vec<_>, _>>()?;
    Ok(FieldFilter {
        spares_metadata: true,
        ..FieldFilter::new(names, call.is_truthy(count).then_some(Flavour::Java))?
    })
}

struct Removal {
    filter: FieldFilter,
    is_nested: bool,
}

impl Removal {
    fn prepare(call: &mut Machine<'_>) -> Result<Prepared, Fault> {
        let (count, is_nested) = (call.count() - 2, call.is_truthy(call.count() - 1));
        if is_nested && call.is_truthy(count) {
            return Err(fault!("`nest` takes names, not regexes"));
        }
        ready(Self { filter: filter(call, count)?, is_nested })
    }
}

fn remove<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let Removal { filter, is_nested } = call.prepared(0)?;
    for (field, path) in filter.names.iter().filter(|_| *is_nested).filter_map(|name| name.as_str().split_once('.')) {
        documents::remove_member(call, field, path)?;
    }
    call.with_arguments(&[Value::Prepared(filter)], by_pattern::filter::<false>)
}
