use std::cmp::Ordering;

use rand::seq::SliceRandom;

use crate::engine::Machine;
use crate::function::{Function, row};
use crate::kernels::list::{self, distinct, keys, rearrange};
use crate::kernels::logic;

#[rustfmt::skip]
pub(super) static FUNCTIONS: &[Function] = &[
    row("cardinality(a: array(T)) -> bigint", "How many elements.", ("cardinality(array[5, 6])", "2"), |call| Ok(call.list(0)?.len().into())),
    row("element_at(a: array(T), position: bigint) -> T", "An element, from 1, or from the end if negative.",
        ("element_at(array[5, 6], -1)", "6"), list::element),
    row("contains(a: array(T), value: T) -> boolean", "Whether it has that element.",
        ("contains(array[5, 6], 6)", "true"), |call| Ok(logic::among(call.value(1), call.list(0)?))),
    row("arrays_overlap(a: array(T), b: array(T)) -> boolean", "Whether they share an element.",
        ("arrays_overlap(array[1, 2], array[2])", "true"), list::overlap),
    row("array_position(a: array(T), value: T, nth?: bigint) -> bigint", "Where the value is, or 0.", ("array_position(array[5, 6], 6)", "2"), list::position),
    row("array_join(a: array(T), separator: varchar, for_null?: varchar) -> varchar", "Joined, skipping nulls unless told what they are.",
        ("array_join(array[1, null, 2], '-')", "1-2"), list::join),
    row("array_distinct(a: array(T)) -> array(T)", "The first of each element.",
        ("array_distinct(array[2, 1, 2])", "[2,1]"), |call| distinct(call, keys(call.list(0)?))),
    row("array_remove(a: array(T), value: T) -> array(T)", "Without that value.", ("array_remove(array[2, 1, 2], 2)", "[1]"), |call| {
        let unwanted = call.value(1);
        call.make_list(call.list(0)?.iter().copied().filter(|item| !item.equals(unwanted)))
    }),
    row("array_sort(a: array(T)) -> array(T)", "Ascending, with nulls last.",
        ("array_sort(array[2, null, 1])", "[1,2,null]"), |call| rearrange(call, |items| items.sort_by_key(|&item| list::Key(item)))),
    row("reverse(a: array(T)) -> array(T)", "Back to front.", ("reverse(array[1, 2])", "[2,1]"), |call| rearrange(call, <[_]>::reverse)),
    row("shuffle(a: array(T)) -> array(T)", "In a random order.", ("array_sort(shuffle(array[1, 2]))", "[1,2]"), |call| {
        let mut random = call.random();
        rearrange(call, |items| items.shuffle(&mut random))
    }),
    row("concat(arrays...: array(T)) -> array(T)", "One after the other.", ("concat(array[1], array[2])", "[1,2]"), |call| list::flatten(call, call.rest(0))),
    row("flatten(a: array(array(T))) -> array(T)", "The elements of its elements.",
        ("flatten(array[array[1], array[2]])", "[1,2]"), |call| list::flatten(call, call.list(0)?)),
    row("array_except(a: array(T), b: array(T)) -> array(T)", "The distinct elements that `b` lacks.",
        ("array_except(array[1, 2], array[2])", "[1]"), list::sift::<false>),
    row("array_intersect(a: array(T), b: array(T)) -> array(T)", "The distinct elements of both.",
        ("array_intersect(array[1, 2], array[2])", "[2]"), list::sift::<true>),
    row("array_union(a: array(T), b: array(T)) -> array(T)", "The distinct elements of either.",
        ("array_union(array[1, 2], array[2, 3])", "[1,2,3]"), |call| distinct(call, keys(call.list(0)?).chain(keys(call.list(1)?)))),
    row("array_max(a: array(T)) -> T", "The largest; null if any is null.",
        ("array_max(array[1, 2])", "2"), |call| Ok(logic::extreme(call.list(0)?, Ordering::Greater))),
    row("array_min(a: array(T)) -> T", "The smallest; null if any is null.",
        ("array_min(array[1, 2])", "1"), |call| Ok(logic::extreme(call.list(0)?, Ordering::Less))),
    row("array_sum(a: array(bigint)) -> bigint", "The sum, skipping nulls.", ("array_sum(array[1, null, 2])", "3"), list::sum),
    row("array_sum(a: array(double)) -> double", "The sum, skipping nulls.",
        ("array_sum(array[1, 0.5])", "1.5"), |call| Ok(list::sum(call)?.number()?.float().into())),
    row("array_average(a: array(double)) -> double", "The mean, skipping nulls.", ("array_average(array[1, 2])", "1.5"), |call| {
        let numbers = list::floats(call)?;
        Ok((!numbers.is_empty()).then(|| numbers.iter().sum::<f64>() / numbers.len() as f64).into())
    }),
    row("array_normalize(a: array(double), p: double) -> array(double)", "Each element divided by the p-norm.",
        ("array_normalize(array[3, 4], 2)", "[0.6,0.8]"), list::normalize),
    row("slice(a: array(T), start: bigint, length: bigint) -> array(T)", "From a position, which counts from the end if negative.",
        ("slice(array[1, 2, 3], -2, 1)", "[2]"), list::slice),
    row("sequence(first: bigint, last: bigint, step?: bigint) -> array(bigint)", "The numbers from first to last.",
        ("sequence(1, 5, 2)", "[1,3,5]"), list::sequence),
    row("repeat(value: T, n: bigint) -> array(T)", "So many copies.",
        ("repeat(7, 2)", "[7,7]"), |call| call.make_list(std::iter::repeat_n(call.value(0), call.size(1)?))).even_null(),
    row("combinations(a: array(T), n: bigint) -> array(array(T))", "Every subset of that size.",
        ("combinations(array[1, 2, 3], 2)", "[[1,2],[1,3],[2,3]]"), list::combinations),
    row("zip(arrays...: any) -> array(row)", "Their first elements, their second, and so on.",
        ("zip(array[1, 2], array['a'])", r#"[[1,"a"],[2,null]]"#), |call| list::zip(call, call.count(), Machine::make_list)),
    row("zip_with(a: array(T), b: array(U), f: (T, U) -> V) -> array(V)", "What `f` makes of each pair of elements.",
        ("zip_with(array[1, 2], array[3, 4], (x, y) -> x * y)", "[3,8]"), |call| list::zip(call, 2, |call, pair| call.apply(2, &pair))),
    row("filter(a: array(T), f: (T) -> boolean) -> array(T)", "The elements for which `f` is true.", ("filter(array[1, 2], x -> x > 1)", "[2]"), list::filter),
    row("transform(a: array(T), f: (T) -> U) -> array(U)", "What `f` makes of each element.", ("transform(array[1, 2], x -> x * 2)", "[2,4]"), list::transform),
    row("reduce(a: array(T), start: S, step: (S, T) -> S, finish: (S) -> U) -> U", "Folded from the left, and then finished.",
        ("reduce(array[1, 2], 0, (s, x) -> s + x, s -> s * 10)", "30"), list::reduce).even_null(),
    row("all_match(a: array(T), f: (T) -> boolean) -> boolean", "Whether `f` is true of all.",
        ("all_match(array[1, 2], x -> x > 1)", "false"), list::quantify::<false, false>),
    row("any_match(a: array(T), f: (T) -> boolean) -> boolean", "Whether `f` is true of any.",
        ("any_match(array[1, 2], x -> x > 1)", "true"), list::quantify::<true, true>),
    row("none_match(a: array(T), f: (T) -> boolean) -> boolean", "Whether `f` is true of none.",
        ("none_match(array[1, 2], x -> x > 2)", "true"), list::quantify::<true, false>),
];
