COPY (
    SELECT m.ip, epoch(strptime(m.time, '%d/%b/%Y:%H:%M:%S %z'))::BIGINT::VARCHAR AS time,
           m.method, m.path, m.status, m.bytes, m.referer, m.user_agent, m.request_time,
           left(m.status, 1) || 'xx' AS status_class
    FROM (
        -- unnest() keeps the filter above the regex, so that the regex runs once per line.
        SELECT unnest([regexp_extract(
            line,
            '^([^ ]+) [^ ]+ [^ ]+ \[([^\]]+)\] "([A-Z]+) ([^ ]+) [^"]+" ([0-9]{3}) ([0-9]+) "([^"]*)" "([^"]*)" ([0-9.]+)$',
            ['ip', 'time', 'method', 'path', 'status', 'bytes', 'referer', 'user_agent', 'request_time']
        )]) AS m
        FROM read_csv('access.log', columns = {line: 'VARCHAR'},
                      delim = E'\t', quote = '', escape = '', header = false, auto_detect = false)
    )
    WHERE m.ip <> ''
) TO '/dev/stdout' (FORMAT json);
