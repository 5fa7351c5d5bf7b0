-- An absent field is written as null, and the join may reorder rows.
COPY (
    SELECT log.* REPLACE (
               regexp_replace(phone, '([0-9]{3})[0-9]{4}([0-9]{4})', '\1****\2', 'g') AS phone
           ),
           name, tier, region
    FROM read_ndjson('app.jsonl', columns = {
        ts: 'VARCHAR', level: 'VARCHAR', service: 'VARCHAR', host: 'VARCHAR', trace_id: 'VARCHAR',
        span_id: 'VARCHAR', customer_id: 'VARCHAR', phone: 'VARCHAR', message: 'VARCHAR', retry: 'VARCHAR'
    }) AS log
    LEFT JOIN read_csv('customers.csv', header = true, auto_detect = false, columns = {
        c_id: 'VARCHAR', name: 'VARCHAR', tier: 'VARCHAR', region: 'VARCHAR'
    }) ON c_id = customer_id
) TO '/dev/stdout' (FORMAT json);
