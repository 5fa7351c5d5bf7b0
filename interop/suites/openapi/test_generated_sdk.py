"""The SDK that the vendor generates from its API's description."""

import time
from typing import Any

import pytest
from alibabacloud_sls20201230 import models
from alibabacloud_sls20201230.client import Client
from alibabacloud_tea_openapi.models import Config

from harness.processes import wait_until
from harness.sluis import Hub, Sluis
from harness.wire import contents


@pytest.fixture(params=["v1", "v4"])
def sdk(hub: Hub, request: pytest.FixtureRequest) -> Any:
    """With the logstore `shop/app`, which has two logs."""
    config = Config(
        endpoint="sls.invalid",
        protocol="http",
        http_proxy=f"http://{hub.endpoint}",
        access_key_id=hub.key_id,
        access_key_secret=hub.key_secret,
        signature_version=request.param,
        region_id="local",
    )
    client = Client(config)
    client.create_project(models.CreateProjectRequest(project_name="shop", description="for tests"))
    client.create_log_store("shop", models.CreateLogStoreRequest(logstore_name="app", shard_count=1, ttl=7))
    logs = [models.LogItem(contents=[models.LogContent("n", n)], time=int(time.time())) for n in "12"]
    client.put_logs("shop", "app", models.PutLogsRequest(body=models.LogGroup(topic="paid", log_items=logs)))
    return client


def test_logstores_shards_and_tags(sdk: Any) -> None:
    assert [project.project_name for project in sdk.list_project(models.ListProjectRequest()).body.projects] == ["shop"]
    assert sdk.get_log_store("shop", "app").body.ttl == 7
    assert len(sdk.split_shard("shop", "app", "0", models.SplitShardRequest(shard_count=4)).body) == 5
    assert [shard.shard_id for shard in sdk.merge_shard("shop", "app", "1").body] == [5, 1, 2]

    tags = [models.TagResourcesRequestTags(key, "水") for key in ("team", "stage")]
    sdk.tag_resources(models.TagResourcesRequest(resource_type="logstore", resource_id=["shop#app"], tags=tags))
    sdk.untag_resources(models.UntagResourcesRequest(resource_type="logstore", resource_id=["shop#app"], tags=["team"]))
    wanted = [models.ListTagResourcesRequestTags("stage")]
    (found,) = sdk.list_tag_resources(
        models.ListTagResourcesRequest(resource_type="logstore", tags=wanted)
    ).body.tag_resources
    assert (found.resource_id, found.tag_key, found.tag_value) == ("shop#app", "stage", "水")


def test_search(sdk: Any) -> None:
    index = models.Index(line=models.IndexLine(token=[" "]), keys={"n": models.IndexKey(type="long")})
    sdk.create_index("shop", "app", models.CreateIndexRequest(body=index))
    assert sdk.get_index("shop", "app").body.keys["n"].type == "long"
    times = {"from_": int(time.time()) - 600, "to": int(time.time()) + 600}
    found = sdk.get_logs_v2("shop", "app", models.GetLogsV2Request(query="* | select sum(n) as total", **times)).body
    assert (found.meta.progress, found.data[0]["total"]) == ("Complete", "3")
    found = sdk.get_logs("shop", "app", models.GetLogsRequest(query="n > 1", **times)).body
    assert [row["n"] for row in found.data] == ["2"]
    assert sum(step.count for step in sdk.get_histograms("shop", "app", models.GetHistogramsRequest(**times)).body) == 2


def test_jobs_and_processors(sluis: Sluis, hub: Hub, sdk: Any) -> None:
    sdk.create_log_store("shop", models.CreateLogStoreRequest(logstore_name="out", shard_count=1, ttl=7))
    role = "acs:ram::1234:role/aliyunlogetlrole"
    sink = models.ETLConfigurationSink(
        name="big", project="shop", logstore="out", role_arn=role, datasets=["big"], endpoint="sls.invalid"
    )
    script = ".let big = * | where n = '2'; $big"
    job = models.ETLConfiguration(
        logstore="app", lang="SPL", script=script, role_arn=role, sinks=[sink], from_time=0, to_time=0
    )
    sdk.create_etl("shop", models.CreateETLRequest(name="copy", display_name="Copy", configuration=job))
    wait_until("the log to be copied", lambda: contents(sluis.logs(hub, "shop/out")) == [{"n": "2"}])
    sdk.stop_etl("shop", "copy")
    wait_until("the job to stop", lambda: sdk.get_etl("shop", "copy").body.status == "STOPPED")
    assert sdk.list_etls("shop", models.ListETLsRequest(logstore="app")).body.results[0].configuration.script == script

    ingest = models.IngestProcessorConfiguration(spl="* | project n", parse_fail="drop")
    sdk.put_ingest_processor(
        "shop", "mask", models.PutIngestProcessorRequest(configuration=ingest, display_name="Mask")
    )
    assert sdk.get_ingest_processor("shop", "mask").body.configuration.parse_fail == "drop"
    consume = models.ConsumeProcessorConfiguration(spl="*")
    sdk.put_consume_processor(
        "shop", "all", models.PutConsumeProcessorRequest(configuration=consume, display_name="All")
    )
    assert sdk.list_consume_processors("shop", models.ListConsumeProcessorsRequest()).body.total == 1
