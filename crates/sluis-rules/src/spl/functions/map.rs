use crate::engine::Value;
use crate::function::{Function, row};
use crate::kernels::map::{self, rework};

#[rustfmt::skip]
pub(super) static FUNCTIONS: &[Function] = &[
    row("map() -> map(K, V)", "An empty map.", ("map()", "{}"), |_| Ok(Value::Map(&[]))),
    row("map(keys: array(K), values: array(V)) -> map(K, V)", "Keys paired with values; null if a key repeats.",
        ("map(array['a'], array[1])", r#"{"a":1}"#), map::from_lists),
    row("cardinality(m: map(K, V)) -> bigint", "How many keys.", ("cardinality(map())", "0"), |call| Ok(call.map(0)?.len().into())),
    row("element_at(m: map(K, V), key: K) -> V", "A key's value.", ("element_at(map(array['a'], array[1]), 'a')", "1"), map::get),
    row("map_keys(m: map(K, V)) -> array(K)", "The keys.", ("map_keys(map(array[1], array[2]))", "[1]"), map::keys),
    row("map_values(m: map(K, V)) -> array(V)", "The values.", ("map_values(map(array[1], array[2]))", "[2]"), map::values),
    row("map_entries(m: map(K, V)) -> array(row)", "The pairs.", ("map_entries(map(array[1], array[2]))", "[[1,2]]"), map::entries),
    row("map_concat(maps...: map(K, V)) -> map(K, V)", "Merged. The later wins.",
        ("map_concat(map(array['a'], array[1]), map(array['a'], array[2]))", r#"{"a":2}"#), map::merge),
    row("map_filter(m: map(K, V), f: (K, V) -> boolean) -> map(K, V)", "The pairs for which `f` is true.",
        ("map_filter(map(array['a', 'b'], array[1, 2]), (k, v) -> v > 1)", r#"{"b":2}"#),
        |call| rework(call, |pair, verdict| verdict.is_true().then_some(pair))),
    row("transform_keys(m: map(K, V), f: (K, V) -> T) -> map(T, V)", "With the keys that `f` makes.",
        ("transform_keys(map(array['a'], array[1]), (k, v) -> upper(k))", r#"{"A":1}"#), |call| rework(call, |pair, key| Some((key, pair.1)))),
    row("transform_values(m: map(K, V), f: (K, V) -> T) -> map(K, T)", "With the values that `f` makes.",
        ("transform_values(map(array['a'], array[1]), (k, v) -> v + 1)", r#"{"a":2}"#), |call| rework(call, |pair, value| Some((pair.0, value)))),
    row("map_zip_with(a: map(K, U), b: map(K, V), f: (K, U, V) -> T) -> map(K, T)", "What `f` makes of the two values of each key.",
        ("map_zip_with(map(array['a'], array[1]), map(array['a'], array[2]), (k, x, y) -> x + y)", r#"{"a":3}"#), map::zip),
];
