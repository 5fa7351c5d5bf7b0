e_table_map(
    res_rds_mysql("crm", "reader", "", "shop", table="customers", primary_keys="c_id"),
    [("customer_id", "c_id")],
    ["name", "tier", "region"],
)
e_set("phone", regex_replace(v("phone"), r"([0-9]{3})[0-9]{4}([0-9]{4})", r"\1****\2"))
e_drop_fields("http", "query")
