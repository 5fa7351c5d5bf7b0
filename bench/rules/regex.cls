ext_regex(
    "content",
    regex="^([^ ]+) [^ ]+ [^ ]+ \[([^\]]+)\] \"([A-Z]+) ([^ ]+) [^\"]+\" ([0-9]{3}) ([0-9]+) \"([^\"]*)\" \"([^\"]*)\" ([0-9.]+)$",
    output="ip,time,method,path,status,bytes,referer,user_agent,request_time"
)
log_keep(has_field("ip"))
fields_set(
    "time", op_div(dt_to_timestamp(v("time")), 1000),
    "status_class", str_join("", op_div(v("status"), 100), "xx")
)
fields_drop("content")
