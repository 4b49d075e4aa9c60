#!/usr/bin/env python3
"""Checks the rules in docs/architecture.md that the compiler does not.

Run it in the repository's root. It prints each breach, and fails if there is one.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A module's path in its crate, or that of an item.
Name = tuple[str, ...]

COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|r(\#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""", re.DOTALL
)
USE = re.compile(r"\buse ([^;]+);")
PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)+")
INHERENT_IMPL = re.compile(r"^impl(?!.* for )(?:<[^>]*>)? (\w+)(?:<.*>)? \{", re.MULTILINE)
STATEMENT = re.compile(
    r"\b(SELECT|INSERT INTO|CREATE|DROP|ALTER|DELETE WHERE|RENAME|EXCHANGE|ATTACH|DETACH|"
    r"DESCRIBE|OPTIMIZE|TRUNCATE|KILL|SYSTEM|GRANT|WHERE|FROM)\b"
)
BUILDER = re.compile(r"\b(Select|Insert|Command|Join)::\w+|\bsql::[a-z]\w*")


def without_text(source: str) -> str:
    return COMMENT_OR_LITERAL.sub("", source)


def without_tests(source: str) -> str:
    return source.split("#[cfg(test)]\nmod tests {")[0]


def imports(tree: str) -> Iterator[tuple[str, Name]]:
    """Each name that a `use` brings in, with its path as written."""
    head, brace, rest = tree.strip().partition("{")
    if not brace:
        path, _, alias = head.partition(" as ")
        parts = tuple(part for part in path.split("::") if part != "self")
        yield alias or parts[-1], parts
        return
    depth, start = 0, 0
    body = rest.removesuffix("}") + ","
    for at, character in enumerate(body):
        depth += (character == "{") - (character == "}")
        if character == "," and depth == 0:
            if body[start:at].strip():
                yield from imports(head + body[start:at].strip())
            start = at + 1


class Crate:
    """The modules of one `src` folder, and what each uses."""

    def __init__(self, folder: Path) -> None:
        self.code: dict[Name, str] = {}
        for file in sorted(folder.rglob("*.rs")):
            parts = file.relative_to(folder).with_suffix("").parts
            if parts[0] != "bin" and parts[-1] != "tests":
                is_root = parts[-1] == "mod" or parts in [("lib",), ("main",)]
                code = without_text(without_tests(file.read_text()))
                self.code[parts[:-1] if is_root else parts] = code
        self.imports = {
            module: [found for tree in USE.findall(code) for found in imports(tree)]
            for module, code in self.code.items()
        }

    def home(self, module: Name, path: Name) -> Name | None:
        """The module that defines what `path` names in `module`. None if another crate does."""
        for at, part in enumerate(path):
            imported = dict(self.imports.get(module, [])).get(part)
            if part == "crate":
                module = ()
            elif part == "super":
                module = module[:-1]
            elif (*module, part) in self.code:
                module = (*module, part)
            elif imported is not None and imported[0] != part:
                return self.home(module, imported + path[at + 1 :])
            elif at == 0:
                return None
            else:
                return self.behind_star(module, part)
        return module

    def behind_star(self, module: Name, item: str) -> Name:
        """Where a `use …::*` of `module` takes `item` from, or else `module` itself."""
        definition = re.compile(rf"\b(struct|enum|trait|type|fn|const) {item}\b")
        starred = [module + path[:-1] for name, path in self.imports[module] if name == "*"]
        for inner, code in self.code.items():
            if any(inner[: len(it)] == it for it in starred) and definition.search(code):
                return inner
        return starred[0] if starred and not definition.search(self.code[module]) else module

    def uses(self, module: Name) -> Iterator[tuple[Name, str]]:
        written = [path for _, path in self.imports[module]]
        written += [tuple(it.split("::")) for it in PATH.findall(USE.sub("", self.code[module]))]
        for path in written:
            if (home := self.home(module, path)) is not None:
                yield home, f"{'/'.join(module)} uses {'::'.join(path)}"

    def circles(self) -> Iterator[str]:
        """Among the children of one folder, those that hold a folder or a top-level module."""
        edges: dict[Name, dict[Name, str]] = {}
        for module in self.code:
            for home, reason in self.uses(module):
                fork = [
                    at
                    for at, pair in enumerate(zip(module, home, strict=False))
                    if pair[0] != pair[1]
                ]
                if fork:
                    user, used = module[: fork[0] + 1], home[: fork[0] + 1]
                    edges.setdefault(user, {}).setdefault(used, reason)
        folders = {module[:-1] for module in self.code}
        reported: set[frozenset[str]] = set()
        for start in sorted(edges):
            circle = shortest_circle(edges, start) if start in folders or len(start) == 1 else []
            if circle and frozenset(circle) not in reported:
                reported.add(frozenset(circle))
                yield "a circle: " + ", and ".join(circle)


def shortest_circle(edges: dict[Name, dict[Name, str]], start: Name) -> list[str]:
    """The reasons for the edges that lead from `start` back to it, or none."""
    ways: dict[Name, list[str]] = {start: []}
    waiting = [start]
    for module in waiting:
        for used, reason in edges.get(module, {}).items():
            if used == start:
                return [*ways[module], reason]
            if used not in ways:
                ways[used] = [*ways[module], reason]
                waiting.append(used)
    return []


def stray_methods(source: str) -> Iterator[str]:
    code = without_text(source)
    for name in sorted(set(INHERENT_IMPL.findall(code))):
        if not re.search(rf"\b(struct|enum) {name}\b", code):
            yield f"methods of `{name}`, which another file defines"


def written_sql(source: str) -> Iterator[str]:
    source = without_tests(source)
    for found in COMMENT_OR_LITERAL.finditer(source):
        # A message may name a keyword between backticks.
        text = re.sub(r"`[^`]*`", "", found[0])
        if not text.startswith("//") and (keyword := STATEMENT.search(text)):
            yield f"SQL (`{keyword[0]}`), which belongs in the planner"
    for found in BUILDER.finditer(without_text(source)):
        yield f"SQL (`{found[0]}`), which belongs in the planner"


def own_files(root: Path, pattern: str) -> list[Path]:
    """Without those of the packages that the browser tests install."""
    return sorted(it for it in root.glob(pattern) if "node_modules" not in it.parts)


def forgotten_tests(root: Path) -> Iterator[Path]:
    """Files in a test program's folder that no `mod` names, and that so never run."""
    for file in own_files(root, "crates/*/tests/*/**/*.rs"):
        module = file.parent if file.stem == "mod" else file.with_suffix("")
        if file.stem != "main" and module.parent.name != "tests":
            folder = module.parent
            parents = [folder / "mod.rs", folder / "main.rs", folder.with_suffix(".rs")]
            code = "".join(without_text(it.read_text()) for it in parents if it.exists())
            if f"mod {module.name};" not in code:
                yield file.relative_to(root)


def breaches(root: Path) -> Iterator[str]:
    for folder in sorted(root.glob("crates/*/src")):
        yield from (f"{folder.relative_to(root)}: {it}" for it in Crate(folder).circles())
    yield from (f"{it}: no `mod` names it, so its tests never run" for it in forgotten_tests(root))
    for file in own_files(root, "crates/**/*.rs"):
        name, source = file.relative_to(root), file.read_text()
        yield from (f"{name}: {it}" for it in stray_methods(source))
        if name.parts[1:3] == ("indexer", "src"):
            yield from (f"{name}: {it}" for it in dict.fromkeys(written_sql(source)))


if __name__ == "__main__":
    found = list(breaches(Path()))
    print("\n".join(found) or "The crates keep their structure.")
    sys.exit(bool(found))
