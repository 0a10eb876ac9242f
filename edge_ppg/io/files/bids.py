"""The JSON file that names the columns and the rate of a BIDS recording."""

import json
import os
from dataclasses import replace
from pathlib import Path

from edge_ppg.errors import InputError
from edge_ppg.io.files.columns import Column
from edge_ppg.io.files.layout import Layout
from edge_ppg.io.files.streams import Bytes, Place, files_in, folder_of

_MOST_LEVELS_UP = 3  # from sub-01/ses-01/func to the data set


def sidecars_of(path: Place) -> list[Place]:
    """Farthest first. One in a folder above applies if its name has only parts of the recording's."""
    stem, is_tsv, _ = path.name.rpartition(".tsv")
    if not is_tsv:
        return []
    if not stem.endswith("_physio"):
        return [sidecar] if (sidecar := folder_of(path) / f"{stem}.json").is_file() else []
    folders = [folder_of(Path(os.path.abspath(path)) if isinstance(path, Path) else path)]  # noqa: PTH100
    while len(folders) <= _MOST_LEVELS_UP and not (folders[0] / "dataset_description.json").is_file():
        folders.insert(0, folder_of(folders[0]))
    return [
        file
        for folder in folders
        for file in sorted(files_in(folder), key=lambda file: len(file.name))
        if file.name.endswith("physio.json") and {*file.stem.split("_")} <= {*stem.split("_")}
    ]


def with_sidecars(layout: Layout, path: Place) -> Layout:
    for sidecar in sidecars_of(path):
        try:
            settings = json.loads(Bytes(sidecar).read_whole())
            names = [str(name) for name in settings.get("Columns", ())]
            rate_hz = float(settings.get("SamplingFrequency", 0))
            units = [str(settings.get(name, {}).get("Units", "")) for name in names]
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"{sidecar.name} is not a valid BIDS sidecar; mend or remove it") from error
        if names and len(names) != len(layout.columns):
            raise InputError(
                f"{sidecar.name} names {len(names)} columns, but {path.name} has {len(layout.columns)}"
            )
        if names or rate_hz > 0:
            layout = replace(
                layout,
                columns=list(map(Column, names, units)) or layout.columns,
                stated_rate_hz=rate_hz if rate_hz > 0 else layout.stated_rate_hz,
                kind=f"BIDS, with {sidecar.name}",
            )
    return layout
