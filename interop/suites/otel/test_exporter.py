"""OpenTelemetry's exporter, and the protocol's JSON form."""

from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.logs import SeverityNumber
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import SimpleLogRecordProcessor
from opentelemetry.sdk.resources import Resource

from harness.sluis import Hub, Sluis
from harness.wire import send

EXPECTED = {
    "__time__": "1700000000",
    "__time_ns_part__": "5",
    "__tag__:service.name": "cart",
    "scope": "checkout",
    "severity_text": "WARN",
    "severity_number": "13",
    "content": "slow 水",
    "ms": "900",
    "items": '["a","b"]',
}


def test_the_exporter(sluis: Sluis, shop: Hub) -> None:
    exporter = OTLPLogExporter(
        endpoint=f"http://{shop.endpoint}/sluis/v1/otlp/shop/app/v1/logs",
        headers={"Authorization": f"Bearer {shop.key_id}:{shop.key_secret}"},
        compression=Compression.Gzip,
    )
    provider = LoggerProvider(Resource({"service.name": "cart"}))
    provider.add_log_record_processor(SimpleLogRecordProcessor(exporter))
    provider.get_logger("checkout").emit(
        timestamp=1_700_000_000_000_000_005,
        severity_text="WARN",
        severity_number=SeverityNumber.WARN,
        body="slow 水",
        attributes={"ms": 900, "items": ["a", "b"]},
    )
    provider.shutdown()
    assert sluis.logs(shop, "shop/app") == [EXPECTED]


def test_json(sluis: Sluis, shop: Hub) -> None:
    items = {"arrayValue": {"values": [{"stringValue": "a"}, {"stringValue": "b"}]}}
    record = {
        "timeUnixNano": "1700000000000000005",
        "severityText": "WARN",
        "severityNumber": 13,
        "traceId": "5B8EFFF798038103D269B633813FC60C",
        "body": {"stringValue": "slow 水"},
        "attributes": [{"key": "ms", "value": {"intValue": "900"}}, {"key": "items", "value": items}],
    }
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "cart"}}]}
    export = {
        "resourceLogs": [{"resource": resource, "scopeLogs": [{"scope": {"name": "checkout"}, "logRecords": [record]}]}]
    }
    assert (
        send(shop, "POST /v1/logs", export, {"content-type": "application/json", "x-sluis-logstore": "shop/app"}).json()
        == {}
    )
    assert sluis.logs(shop, "shop/app") == [EXPECTED | {"trace_id": "5b8efff798038103d269b633813fc60c"}]
