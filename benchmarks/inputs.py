"""Full-size results files, made by repeating real trials under new trial numbers and call ids."""

import gzip
import json
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from benchmarks.measure import SHARED


def repeated(name: str, trials: int, path: Path) -> Path:
    """Written with the reference's indentation, and a trial at a time."""
    content = json.loads(gzip.decompress((SHARED / "results" / f"{name}.json.gz").read_bytes()))
    originals = content.pop("simulations")
    with path.open("w") as file:
        file.write(json.dumps(content, indent=2)[:-2] + ',\n"simulations": [\n')
        for index, simulation in enumerate(renumbered(originals, trials)):
            file.write(("," if index else "") + json.dumps(simulation, indent=2))
        file.write("]}")
    return path


def renumbered(originals: list[Any], trials: int) -> Iterator[Any]:
    for index, original in enumerate(islice(cycle(originals), trials)):
        simulation, trial = json.loads(json.dumps(original)), index // len(originals)
        for message in simulation["messages"]:
            for named in [message] if message["role"] == "tool" else message.get("tool_calls") or []:
                named["id"] += f"-{trial}"
        yield simulation | {"trial": trial}
