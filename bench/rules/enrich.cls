t_table_map(
    res_rds_mysql(alias="crm", database="shop", sql="select * from customers"),
    [["customer_id", "c_id"]],
    ["name", "tier", "region"]
)
fields_set("phone", regex_replace(v("phone"), regex="([0-9]{3})[0-9]{4}([0-9]{4})", replace="$1****$2"))
fields_drop("http", "query")
