use crate::function::{Function, row};
use crate::kernels::logic;

#[rustfmt::skip]
pub(super) static FUNCTIONS: &[Function] = &[
    row("if(condition: boolean, then: T, otherwise?: T) -> T", "`then` if the condition is true, else `otherwise` or null.",
        ("if(1 > 2, 'yes', 'no')", "no"), logic::choose).deferred(),
    row("coalesce(values...: T) -> T", "The first value that is not null.", ("coalesce(null, 'b')", "b"), logic::coalesce).deferred(),
    row("nullif(a: T, b: T) -> T", "Null if the two are equal, else `a`.",
        ("nullif('a', '-')", "a"), |call| Ok(Some(call.value(0)).filter(|a| !a.equals(call.value(1))).into())).even_null(),
    row("try(x: T) -> T", "`x`. Any expression gives null on bad data, with or without it.", ("try(6 / 2)", "3"), |call| Ok(call.value(0))),
];
