"""The OpenTelemetry Collector, with the exporter of docs/clients.md."""

from pathlib import Path

from harness import go
from harness.processes import free_port, is_listening, running, wait_until
from harness.sluis import Hub, Sluis
from harness.wire import contents, send

CONFIG = """
receivers:
  otlp:
    protocols: {http: {endpoint: "127.0.0.1:${env:PORT}"}}
exporters:
  otlp_http:
    endpoint: http://${env:SLUIS_ENDPOINT}/sluis/v1/otlp/shop/app
    headers: {Authorization: "Bearer ${env:SLUIS_KEY_ID}:${env:SLUIS_KEY_SECRET}"}
service:
  telemetry: {metrics: {level: none}}
  pipelines:
    logs: {receivers: [otlp], exporters: [otlp_http]}
"""


def test_it_passes_logs_on(sluis: Sluis, shop: Hub) -> None:
    program, config, port = (
        go.build(Path(__file__).parent, sluis.folder / "collector"),
        sluis.folder / "c.yaml",
        free_port(),
    )
    config.write_text(CONFIG)
    export = {"resourceLogs": [{"scopeLogs": [{"logRecords": [{"body": {"stringValue": "水闸"}}]}]}]}
    with running([program, "--config", config], environment={"PORT": str(port), **shop.environment}) as collector:
        wait_until("the collector", lambda: is_listening(port))
        send(Hub(collector, port), "POST /v1/logs", export, {"content-type": "application/json"}, signed=False).json()
        wait_until("the log", lambda: contents(sluis.logs(shop, "shop/app")) == [{"content": "水闸"}])
