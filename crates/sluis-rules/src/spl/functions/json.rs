use sluis_log::json::Kind;

use crate::function::{Function, row};
use crate::kernels::json::{self, at_path, compact, root};
use crate::kernels::json_path::{children, element};

#[rustfmt::skip]
pub(super) static FUNCTIONS: &[Function] = &[
    row("json_extract(j: document, path: json_path) -> json", "The value at a path such as `$.a[0]`.",
        (r#"json_extract('{"a": [1, 2]}', '$.a')"#, "[1,2]"), |call| compact(call, at_path(call)?)),
    row("json_extract_scalar(j: document, path: json_path) -> varchar", "The string, number or boolean at a path such as `$.a[0]`.",
        (r#"json_extract_scalar('{"a": ["b"]}', '$.a[0]')"#, "b"), json::extract_scalar),
    row("json_size(j: document, path: json_path) -> bigint", "How many members there are at a path such as `$.a[0]`.",
        (r#"json_size('{"a": [1, 2]}', '$.a')"#, "2"), |call| Ok(at_path(call)?.map(|node| children(node).count()).into())),
    row("json_array_length(j: document) -> bigint", "How many elements an array has.", ("json_array_length('[1, 2]')", "2"),
        |call| Ok(Some(root(call)?).filter(|node| node.kind() == Kind::Array).map(|node| node.elements().count()).into())),
    row("json_array_contains(j: document, value: any) -> boolean", "Whether an array has that value, of that type.",
        ("json_array_contains('[1, 2]', '2')", "false"), json::array_contains),
    row("json_array_get(j: document, index: bigint) -> json", "An element, from 0, or from the end if negative.",
        ("json_array_get('[1, 2]', -1)", "2"), |call| compact(call, element(root(call)?, call.int(1)?))),
    row("is_json_scalar(j: document) -> boolean", "Whether it is neither array nor object.",
        ("is_json_scalar('[]')", "false"), |call| Ok((!json::is_container(root(call)?)).into())),
    row("json_parse(s: varchar) -> json", "The JSON that the text holds.", ("json_parse('[1, 2]')", "[1,2]"), |call| compact(call, Some(root(call)?))),
    row("json_format(j: json) -> varchar", "As text.", ("json_format(cast('a' as json))", r#""a""#), |call| Ok(call.text(0)?.into())),
];
