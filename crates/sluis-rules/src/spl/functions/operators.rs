//! The operators, which are checked and run as functions are. The parser knows them by these names.

use std::cmp::Ordering;

use crate::engine::Value;
use crate::function::{Function, row};
use crate::kernels::{glob, list, logic, map, number};

#[rustfmt::skip]
pub(in crate::spl) static OPERATORS: &[Function] = &[
    row("or(conditions...: boolean) -> boolean", "True if any is; else null if any is.",
        ("null or true", "true"), logic::connect::<true>).deferred(),
    row("and(conditions...: boolean) -> boolean", "False if any is; else null if any is.",
        ("null and false", "false"), logic::connect::<false>).deferred(),
    row("not(condition: boolean) -> boolean", "The opposite.", ("not true", "false"), |call| Ok((!call.flag(0)).into())),
    row("=(a: T, b: T) -> boolean", "Equal.", ("1 = 1.0", "true"), |call| Ok(call.value(0).equals(call.value(1)).into())),
    row("!=|<>(a: T, b: T) -> boolean", "Not equal.",
        ("'a' != 'A'", "true"), |call| Ok((!call.value(0).equals(call.value(1))).into())),
    row("<(a: T, b: T) -> boolean", "Less.", ("'300' < '9'", "true"), |call| logic::ordered(call, Ordering::is_lt)),
    row("<=(a: T, b: T) -> boolean", "At most.", ("2 <= 2", "true"), |call| logic::ordered(call, Ordering::is_le)),
    row(">(a: T, b: T) -> boolean", "More.", ("2 > 2", "false"), |call| logic::ordered(call, Ordering::is_gt)),
    row(">=(a: T, b: T) -> boolean", "At least.", ("2 >= 2", "true"), |call| logic::ordered(call, Ordering::is_ge)),
    row("+(numbers...: N) -> N", "The sum.", ("1 + 2", "3"), number::add),
    row("-(a: N) -> N", "The negative.", ("-(1 + 2)", "-3"), number::negate),
    row("-(a: N, b: N) -> N", "The difference.", ("1 - 2.5", "-1.5"), number::subtract),
    row("*(a: N, b: N) -> N", "The product.", ("2 * 3", "6"), number::multiply),
    row("/(a: N, b: N) -> N", "The quotient, cut towards zero for integers.", ("-7 / 2", "-3"), number::divide),
    row("%(a: N, b: N) -> N", "The remainder, with the sign of `a`.", ("-7 % 2", "-1"), number::remainder),
    row("is_null(x: any) -> boolean", "Null or missing.",
        ("'' is null", "false"), |call| Ok(call.value(0).is_null().into())).even_null(),
    row("between(x: T, low: T, high: T) -> boolean", "Both ends count.", ("2 between 1 and 2", "true"), logic::between).even_null(),
    row("in(x: T, others...: T) -> boolean", "Equal to one of them.",
        ("2 in (1, 2)", "true"), |call| Ok(logic::among(call.value(0), &call.arguments()[1..]))).even_null(),
    row("like(s: varchar, pattern: like_pattern, escape?: varchar) -> boolean", "`%` is any run, and `_` any one character.",
        ("'50%' like '_0!%' escape '!'", "true"), glob::matches),
    row("case(when...: boolean, then...: T, otherwise: T) -> T", "The first branch that holds.",
        ("case when false then 1 else 2 end", "2"), logic::choose).deferred(),
    row("case_of(x: U, when...: U, then...: T, otherwise: T) -> T", "The first branch that equals `x`.",
        ("case 'b' when 'a' then 1 when 'b' then 2 end", "2"), logic::switch).deferred(),
    row("array(items?...: T) -> array(T)", "An array.", ("array[1, null]", "[1,null]"), |call| Ok(Value::List(call.rest(0)))).even_null(),
    row("subscript(a: array(T), position: bigint) -> T", "An element, from 1.",
        ("array[5, 6][2]", "6"), |call| call.size(1).and_then(|_| list::element(call))),
    row("subscript(m: map(K, V), key: K) -> V", "A key's value.", ("map(array['a'], array[1])['a']", "1"), map::get),
];
