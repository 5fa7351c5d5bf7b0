e_keep(v("level") in ("ERROR", "WARN"))
e_keep_fields("ts", "level", "service", "customer_id", "message")
