e_regex(
    "content",
    r'^([^ ]+) [^ ]+ [^ ]+ \[([^\]]+)\] "([A-Z]+) ([^ ]+) [^"]+" ([0-9]{3}) ([0-9]+) "([^"]*)" "([^"]*)" ([0-9.]+)$',
    ["ip", "time", "method", "path", "status", "bytes", "referer", "user_agent", "request_time"],
    mode="overwrite",
)
e_keep(e_has("ip"))
e_set(
    "time", dt_totimestamp(dt_strptime(v("time"), "%d/%b/%Y:%H:%M:%S %z")),
    "status_class", op_add(op_index(v("status"), 0), "xx"),
)
e_drop_fields("content")
