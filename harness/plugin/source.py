"""What a source file computes, and which other files it rests on. Nothing is imported to find out.

Comments, docstrings, layout, annotations of functions and the wording of errors do not count.
"""

import ast
import hashlib
import json
import sys
import sysconfig
import uuid
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import platformdirs

_INSTALLED = {Path(sysconfig.get_path(name)).resolve() for name in ("purelib", "platlib")}


@dataclass(frozen=True)
class SourceSummary:
    """One source file, reduced to what decides its results."""

    digest: str
    imports: list[str]  # the first part of each name that it imports, at any depth


def source_digest(path: Path) -> str:
    """A digest that changes only when what the file computes may have changed."""
    return summarize(path.read_bytes()).digest


def summarize(source: bytes) -> SourceSummary:
    """Parsing takes milliseconds a file, so summaries are kept in the user's cache folder."""
    key = hashlib.sha256(_OWN_SOURCE + source).hexdigest()[:32]
    cached = platformdirs.user_cache_path("optimizer-harness") / "sources" / key
    with suppress(OSError, ValueError, TypeError):
        return SourceSummary(**json.loads(cached.read_bytes()))
    summary = _parse(source)
    with suppress(OSError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        draft = cached.with_name(uuid.uuid4().hex)
        draft.write_text(json.dumps(vars(summary)), encoding="utf-8")
        draft.replace(cached)
    return summary


def neighbours(path: Path, source: bytes | None = None) -> set[Path]:
    """The user's own files that a file imports, directly or not. A package counts whole.

    Args:
        path: The file.
        source: Its content, if that was read earlier.
    """
    found: set[Path] = set()
    waiting = [(path, path.read_bytes() if source is None else source)]
    while waiting:
        importer, content = waiting.pop()
        for name in summarize(content).imports:
            for file in _own_files(name, importer.parent) - found - {path}:
                found.add(file)
                waiting.append((file, file.read_bytes()))
    return found


def is_installed(path: Path) -> bool:
    """Whether a file belongs to a library, and not to the user's own code."""
    return not _INSTALLED.isdisjoint(path.parents) or "site-packages" in path.parts


def _own_files(name: str, folder: Path) -> set[Path]:
    if name == "harness" or name in sys.stdlib_module_names:
        return set()
    if (beside := folder / f"{name}.py").is_file():
        return {beside.resolve()}
    try:
        spec = find_spec(name)
    except (ImportError, ValueError):
        return set()
    if spec is None:
        return set()
    places = [Path(place).resolve() for place in spec.submodule_search_locations or ()]
    if not places and spec.origin and spec.origin.endswith(".py"):
        places = [Path(spec.origin).resolve()]
    own = [place for place in places if not is_installed(place)]
    return {file for place in own for file in (place.rglob("*.py") if place.is_dir() else [place])}


def _parse(source: bytes) -> SourceSummary:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return SourceSummary(hashlib.sha256(source).hexdigest()[:16], [])
    reducer = _Reducer()
    computing = ast.unparse(reducer.visit(tree))
    return SourceSummary(
        hashlib.sha256(computing.encode()).hexdigest()[:16], sorted(reducer.imports)
    )


class _Reducer(ast.NodeTransformer):
    """Removes what computes nothing, and notes the imports."""

    def __init__(self) -> None:
        self.imports: set[str] = set()

    def visit_Import(self, node: ast.Import) -> ast.AST:
        self.imports |= {alias.name.partition(".")[0] for alias in node.names}
        return node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        names = [node.module] if node.module else [alias.name for alias in node.names]
        self.imports |= {name.partition(".")[0] for name in names}
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = None
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        if isinstance(node.exc, ast.Call):
            node.exc.args = [each for each in node.exc.args if not _is_text(each)]
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        called = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
        if called == "setting" and len(node.args) > 1 and _is_text(node.args[1]):
            del node.args[1]  # the description
        elif called in ("import_module", "__import__") and node.args:
            name = getattr(node.args[0], "value", None)
            if isinstance(name, str) and not name.startswith("."):
                self.imports.add(name.partition(".")[0])
        return self.generic_visit(node)


def _is_text(node: ast.expr) -> bool:
    if isinstance(node, ast.Constant):
        return isinstance(node.value, str)
    return isinstance(node, ast.JoinedStr)


_OWN_SOURCE = hashlib.sha256(Path(__file__).read_bytes()).digest()  # new rules, new summaries
