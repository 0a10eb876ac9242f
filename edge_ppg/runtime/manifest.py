"""The manifest that ties an export's files together, and its checksums."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from edge_ppg.errors import BundleError

FORMAT_VERSION = 3
MANIFEST_NAME = "manifest.json"


def with_manifest(files: Mapping[str, bytes], manifest: Mapping[str, Any]) -> dict[str, bytes]:
    """The files, and last their manifest, which gains the format version and the checksums."""
    checksums = {name: _sha256(content) for name, content in files.items()}
    # Through JSON and back, so that the checksum is of what a reader will see.
    whole = json.loads(json.dumps({"format_version": FORMAT_VERSION, **manifest, "files": checksums}))
    whole["sha256"] = _own_checksum(whole)
    return {**files, MANIFEST_NAME: (json.dumps(whole, indent=1) + "\n").encode()}


def read_checked(folder: Path) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The manifest and the files that it lists, or `BundleError` if they are missing, damaged or too new."""
    try:
        manifest = json.loads((folder / MANIFEST_NAME).read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise BundleError(
                f"the bundle in {folder} has format {manifest['format_version']}, and this release "
                f"reads up to {FORMAT_VERSION}: upgrade edge-ppg"
            )
        if manifest["sha256"] != _own_checksum(manifest):
            raise _mismatch(folder / MANIFEST_NAME)
        files = {name: _read(folder / name) for name in listed_files(manifest)}
        for name, content in files.items():
            if manifest["files"][name] != _sha256(content):
                raise _mismatch(folder / name)
    except OSError as error:
        raise BundleError(f"{folder} is not a bundle ({error}); `python -m export` makes one") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise damaged(folder, error) from error
    return manifest, files


def listed_files(manifest: Any) -> list[str]:
    """The relative paths of the files that go with a manifest. None leads out of its folder."""
    names = list(manifest["files"])
    for name in names:
        if Path(name).anchor or ".." in Path(name).parts:
            raise ValueError(f"{name} is outside the bundle")
    return names


def damaged(folder: Path, cause: Exception) -> BundleError:
    """The error for a manifest that does not hold what it should."""
    return BundleError(f"the manifest in {folder} is damaged ({cause!r:.200}): export the bundle again")


def _read(path: Path) -> bytes:
    if not path.is_file():
        raise BundleError(f"{path} is missing: copy or export the bundle again")
    return path.read_bytes()


def _mismatch(path: Path) -> BundleError:
    return BundleError(f"{path} does not match its checksum: copy or export the bundle again")


def _own_checksum(manifest: Mapping[str, Any]) -> str:
    """Covers every other key: a wrong filter coefficient is as bad as a wrong weight."""
    others = {key: value for key, value in manifest.items() if key != "sha256"}
    return _sha256(json.dumps(others, sort_keys=True).encode())


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
