-- SQL needs the query keys named in advance. An absent field is written as null.
CREATE MACRO parameter(query, key) AS nullif(split_part(split_part(query, '&' || key || '=', 2), '&', 1), '');
COPY (
    SELECT ts AS timestamp, lower(level) AS level, lower(service) AS service,
           host, trace_id, span_id, customer_id, phone, message AS msg, retry,
           http.method AS http_method, http.path AS http_path,
           http.status AS http_status, http.latency_ms AS http_latency_ms,
           parameter(q, 'page') AS page, parameter(q, 'size') AS size, parameter(q, 'lang') AS lang,
           parameter(q, 'sort') AS sort, parameter(q, 'ref') AS ref, parameter(q, 'debug') AS debug
    FROM (
        SELECT *, '&' || query AS q
        FROM read_ndjson('app.jsonl', columns = {
            ts: 'VARCHAR', level: 'VARCHAR', service: 'VARCHAR', host: 'VARCHAR', trace_id: 'VARCHAR',
            span_id: 'VARCHAR', customer_id: 'VARCHAR', phone: 'VARCHAR', message: 'VARCHAR',
            http: 'STRUCT(method VARCHAR, path VARCHAR, status VARCHAR, latency_ms VARCHAR)',
            query: 'VARCHAR', retry: 'VARCHAR'
        })
    )
) TO '/dev/stdout' (FORMAT json);
