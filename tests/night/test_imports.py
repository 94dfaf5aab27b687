import ast
import sys
from pathlib import Path

import nextstay

PACKAGE = Path(nextstay.__file__).parent


def libraries_imported_without_the_lock(node, is_in_function=False):
    if isinstance(node, ast.With) and ast.unparse(node.items[0]) == "IMPORT_LOCK":
        return
    if is_in_function and isinstance(node, ast.Import | ast.ImportFrom):
        library = (getattr(node, "module", None) or node.names[0].name).partition(".")[0]
        if library not in {"nextstay", *sys.stdlib_module_names}:
            yield library
    for child in ast.iter_child_nodes(node):
        yield from libraries_imported_without_the_lock(child, is_in_function or isinstance(node, ast.FunctionDef))


def test_steps_take_turns_to_import_a_library_so_that_their_threads_cannot_deadlock():
    assert list(libraries_imported_without_the_lock(ast.parse("def fit():\n import river.drift"))) == ["river"]
    found = [
        (path.name, library)
        for layer in ("steps", "scoring", "methods")
        for path in (PACKAGE / layer).rglob("*.py")
        for library in libraries_imported_without_the_lock(ast.parse(path.read_bytes()))
    ]
    assert found == []
