log_keep(op_str_eq(v("level"), "ERROR|WARN"))
fields_keep("ts", "level", "service", "customer_id", "message")
