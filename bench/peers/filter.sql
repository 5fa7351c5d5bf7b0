COPY (
    SELECT ts, level, service, customer_id, message
    FROM read_ndjson('app.jsonl', columns = {
        ts: 'VARCHAR', level: 'VARCHAR', service: 'VARCHAR', customer_id: 'VARCHAR', message: 'VARCHAR'
    })
    WHERE level IN ('ERROR', 'WARN')
) TO '/dev/stdout' (FORMAT json);
