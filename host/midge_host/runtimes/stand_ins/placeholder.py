"""Takes the place of what only a board has, so that the set-up code which uses it can run. It runs on both."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Placeholder:
    """Accepts any use, and gives another placeholder. It is never a number, so no made-up reading can pass for one."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return "<placeholder for " + self._name + ">"

    def __getattr__(self, name: str) -> "Any":
        if name.startswith("_"):
            raise AttributeError(name)
        return type(self)(self._name + "." + name)

    def __call__(self, *arguments: object, **keywords: object) -> "Any":
        return type(self)(self._name + "()")

    def __getitem__(self, index: object) -> "Any":
        return type(self)(self._name + "[]")

    def __setitem__(self, index: object, value: object) -> None:
        pass

    def __iter__(self) -> "Any":
        return iter(())

    def __or__(self, other: object) -> "Placeholder":
        return self

    __ror__ = __and__ = __or__

    def __mro_entries__(self, bases: object) -> "tuple[type]":
        return (Base,)


class Base:
    """What a class inherits from, if it names a placeholder."""

    def __init__(self, *arguments: object, **keywords: object) -> None:
        pass

    def __getattr__(self, name: str) -> "Any":
        return getattr(Placeholder(type(self).__name__), name)
