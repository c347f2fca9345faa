"""Find all that gives a value to a module-level name of a Python file."""

import ast
from collections import defaultdict
from collections.abc import Iterator

_DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef


def in_scope(scope: ast.AST) -> Iterator[ast.AST]:
    """Every node in the order of the text, but none of an inner scope."""
    waiting = [scope]
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, ast.comprehension):
            waiting += [*node.ifs, node.iter]
        elif isinstance(node, ast.AnnAssign) and not node.value:
            continue
        elif node is scope or not isinstance(node, (*_DEFINITIONS, ast.Lambda)):
            waiting += reversed([*ast.iter_child_nodes(node)])


def bindings(module: ast.Module) -> dict[str, list[ast.AST]]:
    """Those in a function or a class come last, since they may run at any time."""
    found = defaultdict(list)
    for scope in [
        module,
        *(n for n in ast.walk(module) if isinstance(n, _DEFINITIONS)),
    ]:
        nodes = [*in_scope(scope)][1:]
        shared = {name for n in nodes if isinstance(n, ast.Global) for name in n.names}
        for node in nodes:
            if (name := _bound_by(node)) and (scope is module or name in shared):
                found[name].append(node)
    return found


def _bound_by(node: ast.AST) -> str | None:
    match node:
        case ast.Name(name, ast.Store()):
            return name
        case ast.alias(name, alias):
            return alias or name.partition(".")[0]
        case ast.MatchMapping(rest=rest):
            return rest
    # Definitions, `except ... as`, and the other patterns of `match`.
    return getattr(node, "name", None)
