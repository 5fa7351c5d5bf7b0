"""Finds or builds the two Rust programs, for release and with the same profile."""

import json
import os
import subprocess
import tomllib
from dataclasses import dataclass
from pathlib import Path

from sluis_bench import BENCH, REPOSITORY, BenchError

PRODUCT_MANIFEST = REPOSITORY / "Cargo.toml"
HARNESS_MANIFEST = BENCH / "vrl" / "Cargo.toml"


@dataclass(frozen=True)
class Binaries:
    sluis: Path
    vrl_harness: Path


def find_or_build() -> Binaries:
    """The programs that SLUIS_BIN and VRL_HARNESS_BIN name, or else fresh builds."""
    if release_profile(PRODUCT_MANIFEST) != release_profile(HARNESS_MANIFEST):
        raise BenchError(f"give {HARNESS_MANIFEST} the [profile.release] of {PRODUCT_MANIFEST}")
    return Binaries(
        sluis=prebuilt("SLUIS_BIN") or build(PRODUCT_MANIFEST, "sluis"),
        vrl_harness=prebuilt("VRL_HARNESS_BIN") or build(HARNESS_MANIFEST, "vrl-harness"),
    )


def release_profile(manifest: Path) -> object:
    return tomllib.loads(manifest.read_text(encoding="utf-8")).get("profile", {}).get("release")


def prebuilt(variable: str) -> Path | None:
    value = os.environ.get(variable)
    if not value:
        return None
    if not Path(value).is_file():
        raise BenchError(f"{variable} is {value}, which is not a file")
    return Path(value).resolve()


def build(manifest: Path, package: str) -> Path:
    command = ["cargo", "build", "--release", "--locked", "--package", package]
    cargo = subprocess.run(
        [*command, "--message-format=json-render-diagnostics"],
        cwd=manifest.parent,
        stdout=subprocess.PIPE,
        check=False,
    )
    if cargo.returncode != 0:
        raise BenchError(f"cargo could not build {package}")
    messages = map(json.loads, cargo.stdout.splitlines())
    return next(Path(message["executable"]) for message in messages if message.get("executable"))
