"""Requests made by hand, for what no SDK would send. Nothing is tried again."""

import base64
import contextlib
import hashlib
import hmac
import http.client
import json
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import formatdate
from typing import Any
from urllib.parse import parse_qsl

from harness.sluis import Hub


@dataclass(frozen=True)
class Reply:
    status: int
    headers: dict[str, str]
    body: bytes

    def json(self) -> Any:
        assert self.status == 200, self.body
        return json.loads(self.body or "null")

    @property
    def refusal(self) -> tuple[int, str | None]:
        return self.status, json.loads(self.body).get("errorCode") if self.status != 200 else None


def signature(hub: Hub, method: str, target: str, headers: dict[str, str], body: bytes) -> dict[str, str]:
    """The headers, signed by version 1."""
    digest = hashlib.md5(body).hexdigest().upper() if body else ""
    headers = {"date": formatdate(usegmt=True), "content-md5": digest, "x-log-signaturemethod": "hmac-sha1", **headers}
    path, _, query = target.partition("?")
    parameters = "&".join(f"{name}={value}" for name, value in sorted(parse_qsl(query)))
    own = [f"{name}:{value}" for name, value in sorted(headers.items()) if name.startswith(("x-log-", "x-acs-"))]
    lines = [method, digest, headers.get("content-type", ""), headers["date"], *own, f"{path}?{parameters}".rstrip("?")]
    proof = base64.b64encode(hmac.digest(hub.key_secret.encode(), "\n".join(lines).encode(), "sha1")).decode()
    return {**headers, "authorization": f"LOG {hub.key_id}:{proof}"}


def send(
    hub: Hub,
    request: str,
    body: object = b"",
    headers: Mapping[str, str] | None = None,
    *,
    project: str = "shop",
    signed: bool = True,
    connection: http.client.HTTPConnection | None = None,
) -> Reply:
    """`request` is a method and a target. A body that is not bytes is sent as JSON."""
    method, target = request.split(" ")
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    head = {"host": f"{project}.sls.invalid", **(headers or {})}
    with contextlib.closing(connection or http.client.HTTPConnection("127.0.0.1", hub.port, timeout=600)) as opened:
        opened.request(method, target, data, signature(hub, method, target, head, data) if signed else head)
        reply = opened.getresponse()
        return Reply(reply.status, dict(reply.getheaders()), reply.read())


def framed(number: int, content: bytes) -> bytes:
    """A field of protobuf that has a length."""
    return bytes([number << 3 | 2]) + varint(len(content)) + content


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def log_group(*logs: Mapping[str, str], time: int = 1_700_000_000, topic: str = "") -> bytes:
    def one(log: Mapping[str, str]) -> bytes:
        pairs = (framed(2, framed(1, key.encode()) + framed(2, value.encode())) for key, value in log.items())
        return framed(1, b"\x08" + varint(time) + b"".join(pairs))

    return b"".join(map(one, logs)) + (framed(3, topic.encode()) if topic else b"")


def contents(logs: list[dict[str, str]]) -> list[dict[str, str]]:
    """Without the metadata."""
    return [{name: value for name, value in log.items() if not name.startswith("__")} for log in logs]
