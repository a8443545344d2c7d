"""Grows a conda channel's indexes to the size of the public conda-forge, and writes them whole and in shards.

Usage: full_channel.py FROM TO. Each build gains older twins, which a solver must read and will not choose,
and each package gains twins under other names, which nothing depends on.
"""

import hashlib
import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any, Dict, Iterator, Tuple

import msgpack
import zstandard

Record = Dict[str, Any]

BUILDS = 3
NAMES = 3
SECTIONS = {"packages": ".tar.bz2", "packages.conda": ".conda"}


def twins(record: Record, extension: str) -> Iterator[Tuple[str, Record]]:
    """The record itself and its twins, each with its file's name."""
    for name in range(NAMES):
        for build in range(BUILDS):
            twin = dict(record)
            if name:
                twin["name"] += f"-twin{name}"
            if build:
                twin["build"] = f"old{build}{record['build']}"
                twin["timestamp"] = build
            file = f"{twin['name']}-{twin['version']}-{twin['build']}{extension}"
            if name or build:
                # Hashes are most of what does not compress.
                twin["sha256"] = hashlib.sha256(file.encode()).hexdigest()
                twin["md5"] = hashlib.md5(file.encode()).hexdigest()
            yield file, twin


def packed(value: Any) -> bytes:
    return bytes(zstandard.compress(msgpack.packb(value)))


def write_shards(repodata: Record, folder: Path) -> None:
    shards: Dict[str, Record] = defaultdict(lambda: {section: {} for section in SECTIONS})
    for section in SECTIONS:
        for file, record in repodata[section].items():
            hashes = {key: bytes.fromhex(record[key]) for key in ("sha256", "md5") if record.get(key)}
            shards[record["name"]][section][file] = {**record, **hashes}
    index = {}
    for name, shard in shards.items():
        content = packed(shard)
        index[name] = hashlib.sha256(content).digest()
        (folder / "shards" / f"{index[name].hex()}.msgpack.zst").write_bytes(content)
    info = {"subdir": folder.name, "base_url": "./", "shards_base_url": "./shards/"}
    (folder / "repodata_shards.msgpack.zst").write_bytes(packed({"version": 1, "info": info, "shards": index}))


def main(source: Path, target: Path) -> None:
    for path in source.glob("*/repodata.json"):
        repodata = json.loads(path.read_bytes())
        for section, extension in SECTIONS.items():
            repodata[section] = dict(twin for record in repodata[section].values() for twin in twins(record, extension))
        folder = target / path.parent.name
        (folder / "shards").mkdir(parents=True, exist_ok=True)
        (folder / "repodata.json.zst").write_bytes(zstandard.compress(json.dumps(repodata).encode()))
        write_shards(repodata, folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
