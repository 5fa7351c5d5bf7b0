"""The example job on a real web server's log, which is rotated while Sluis follows it."""

import gzip
import http.client
import signal
import socket
from pathlib import Path

from harness.processes import free_port, running, stop, wait_until
from harness.sluis import Sluis
from harness.tables import rows

ROUNDS = 6
REQUESTS = 400


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def zip_up(path: Path) -> None:
    Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


def test_each_request_is_in_the_table_once(sluis: Sluis) -> None:
    sluis.run("init", ".")
    folder, port = sluis.folder, free_port()
    log, config = folder / "logs" / "access.log", folder / "sluis.toml"
    log.unlink()
    config.write_text(config.read_text().replace("logs/*.log", "logs/access.log*"))
    temporary = "".join(f"{kind}_temp_path {kind};" for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{ {temporary} access_log logs/access.log; server {{ listen 127.0.0.1:{port}; return 200 ok; }} }}
    """)
    nginx_command = ["/usr/sbin/nginx", "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]
    paths: list[str] = []

    def request(count: int) -> None:
        connection = http.client.HTTPConnection("127.0.0.1", port)
        for _ in range(count):
            paths.append(f"/order/{len(paths)}")
            connection.request("GET", paths[-1])
            assert connection.getresponse().read() == b"ok"
        connection.close()

    with running(nginx_command, environment={"TZ": "UTC"}) as nginx, sluis.serve("--config", config) as hub:
        wait_until("nginx to listen", lambda: is_listening(port))
        for number in range(ROUNDS):
            request(REQUESTS)
            if number % 2:
                wait_until("Sluis to catch up", lambda: len(rows(folder, "shop.access")) >= len(paths))
            log.rename(f"{log}.{number}")
            request(10)  # These go to the renamed file.
            nginx.send_signal(signal.SIGUSR1)
            wait_until("nginx to open a new log", log.exists)
            if number > 0:
                zip_up(Path(f"{log}.{number - 1}"))
        request(REQUESTS)
        wait_until("the last request", lambda: {row["path"] for row in rows(folder, "shop.access")} == set(paths))
        assert stop(hub.process) == 0

    sluis.run("run", config)
    found = rows(folder, "shop.access")
    assert sorted(row["path"] for row in found) == sorted(paths)
    assert {(row["ip"], row["status"], row["bytes"]) for row in found} == {("127.0.0.1", 200, 2)}
