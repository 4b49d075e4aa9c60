"""Prints, as JSON, what pyarrow finds in a folder of Parquet files, or networkx in GraphML."""

import json
import math
import sys
from pathlib import Path


def plain(row: dict[str, object]) -> dict[str, object]:
    """JSON has no infinity."""
    return {
        name: str(value) if isinstance(value, float) and math.isinf(value) else value
        for name, value in row.items()
    }


def parquet(folder: Path) -> dict[str, object]:
    from pyarrow.parquet import ParquetFile

    found: dict[str, object] = {}
    for file in folder.glob("*/*.parquet"):
        table = ParquetFile(file).read()
        table.validate(full=True)
        found[file.stem] = {
            "types": {field.name: str(field.type) for field in table.schema},
            "rows": [plain(row) for row in table.to_pylist()],
        }
    return found


def graphml(file: Path) -> dict[str, object]:
    import networkx

    graph = networkx.read_graphml(file)
    return {
        "directed": graph.is_directed(),
        "nodes": {node: plain(data) for node, data in graph.nodes(data=True)},
        "edges": [[source, target, data] for source, target, data in graph.edges(data=True)],
    }


path = Path(sys.argv[1])
json.dump(parquet(path) if path.is_dir() else graphml(path), sys.stdout, default=str)
