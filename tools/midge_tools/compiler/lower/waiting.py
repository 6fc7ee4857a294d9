"""Finds the loops that wait for an interrupt, a callback or a transfer to change something."""

import ast
from collections.abc import Iterator

from midge_tools.compiler.names import bound_names


def awaited(loop: ast.For | ast.While) -> list[ast.expr]:
    """The tests that may end it, of memory that the loop itself does not seem to change."""
    stores = [node for node in ast.walk(loop) if isinstance(getattr(node, "ctx", None), ast.Store)]
    changed = {*bound_names([loop]), *(ast.unparse(node) for node in stores if isinstance(node, ast.Attribute))}
    changed |= {ast.unparse(node.value) for node in stores if isinstance(node, ast.Subscript)}
    # A local that only ever copies such memory does not count as a change.
    assignments = [node for node in ast.walk(loop) if isinstance(node, ast.Assign) and len(node.targets) == 1]
    copies = {ast.unparse(one.targets[0]) for one in assignments if _is_unchanged_memory(one.value, changed)}
    copies &= {node.id for node in stores if isinstance(node, ast.Name)}
    tests = [*([loop.test] if isinstance(loop, ast.While) else []), *_ways_out(loop.body)]
    terms = [term for test in tests for term in _terms(test)]
    found = [term for term in terms if _is_unchanged_memory(term, changed - copies, copies)]
    return found and found + [one.value for one in assignments if ast.unparse(one.targets[0]) in copies]


def fields_in(tests: list[ast.expr]) -> set[str]:
    """Those whose values they read, and not those that only lead there."""
    nodes = [node for test in tests for node in ast.walk(test)]
    owners = {node.value for node in nodes if isinstance(node, ast.Attribute | ast.Subscript)}
    return {node.attr for node in nodes if isinstance(node, ast.Attribute) and node not in owners}


def _ways_out(body: list[ast.stmt]) -> Iterator[ast.expr]:
    for statement in body:
        if isinstance(statement, ast.If):
            if any(isinstance(one, ast.Break | ast.Return) for one in (*statement.body, *statement.orelse)):
                yield statement.test
            yield from _ways_out([*statement.body, *statement.orelse])


def _terms(test: ast.expr) -> list[ast.expr]:
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return _terms(test.operand)
    return [term for value in test.values for term in _terms(value)] if isinstance(test, ast.BoolOp) else [test]


def _is_unchanged_memory(term: ast.expr, changed: set[str], copies: frozenset[str] | set[str] = frozenset()) -> bool:
    places = [node for node in ast.walk(term) if isinstance(node, ast.Name | ast.Attribute)]
    reads = any(isinstance(node, ast.Attribute | ast.Subscript | ast.Call) for node in ast.walk(term))
    spellings = set(map(ast.unparse, places))
    return (reads or not spellings.isdisjoint(copies)) and spellings.isdisjoint(changed)
