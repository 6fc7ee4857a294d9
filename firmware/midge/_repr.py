"""The repr of a built object whose class has none of its own. The image imports this when one is first asked for."""

from array import array

_MOST_ITEMS = 16  # shown of a buffer or a tuple
_open: "list[object]" = []  # the objects being described, which may refer to each other


def describe(item: object, fields: "tuple[str, ...]") -> str:
    """`Smoother(output=array('f', [0.0]))`: the public fields that ticks use, then any other public attributes."""
    kind = type(item).__name__
    if any(item is other for other in _open):
        return kind + "(...)"
    names = [name for name in list(fields) + sorted(set(item.__dict__) - set(fields)) if not name.startswith("_")]
    _open.append(item)
    try:
        return kind + "(" + ", ".join(name + "=" + _field(item, name) for name in names) + ")"
    finally:
        _open.pop()


def _field(item: object, name: str) -> str:
    if not hasattr(item, name):
        return "<unset>"
    content = getattr(item, name)
    if isinstance(content, (array, bytearray, bytes, tuple, list)) and len(content) > _MOST_ITEMS:
        return f"{content[:_MOST_ITEMS]!r} and {len(content) - _MOST_ITEMS} more"
    return repr(content)
