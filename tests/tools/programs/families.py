"""Classes that inherit, within this module and from the library."""

from midge.control.rotor_lag import RotorLag
from midge.subset import Floats, Protocol, tick


class Shape:
    SIDES = 0
    scale: float = 1.0
    calls: int

    def __init__(self):
        self.calls = 0

    def area(self):
        return 0.0

    @property
    def corners(self):
        return self.SIDES

    @classmethod
    def twice_the_sides(cls):
        return 2 * cls.SIDES

    @tick
    def measure(self, extra: float) -> tuple[float, int, int]:
        self.calls += 1
        return self.area() * self.scale + extra, self.corners, self.twice_the_sides()


class Square(Shape):
    SIDES = 4
    __side: float

    def __init__(self, side):
        super().__init__()
        self.__side = side

    def area(self):
        return self.__side * self.__side


class Frame(Square):
    scale = 2.0
    hole: float

    def __init__(self, side, hole):
        Square.__init__(self, side)
        self.hole = hole

    def area(self):
        return super().area() - self.hole + Shape.area(self)

    @property
    def corners(self):
        return 2 * Square.SIDES


class Labelled(Square):
    """Only set-up code has a use for what it adds."""

    def __init__(self, side, label):
        super(Labelled, self).__init__(side)  # noqa: UP008
        self.label = label

    def describe(self, extra):
        return self.label, super().measure(extra)


class Drawing:
    shapes: tuple[Shape, ...]
    chosen: Shape

    def __init__(self, *shapes):
        self.shapes = shapes
        self.chosen = shapes[0]

    @tick
    def total(self) -> tuple[float, int, float]:
        area, squares, holes = 0.0, 0, 0.0
        for shape in self.shapes:
            area += shape.measure(0.0)[0]
            squares += isinstance(shape, Square)
            if isinstance(shape, Frame):
                holes += shape.hole
        return area + self.chosen.area(), squares, holes


class Encoder:
    """Abstract in each of the three ways that people write."""

    def raw(self):
        raise NotImplementedError

    def offset(self):
        pass

    @tick
    def read(self, way: int):
        if way < 0:
            raise ValueError(f"there is no way {way}")
        if way == 0:
            return self.raw() * 2
        shift = self.offset() if way == 1 else self.steps
        return 1 << shift


class Wheel(Encoder):
    def __init__(self):
        self.steps = 3

    def raw(self):
        return 21

    def offset(self):
        return 2


@tick
def read_raw(encoder: Encoder) -> int:
    return encoder.raw() + 1


class Source(Protocol):
    def read(self) -> float: ...

    def doubled(self):
        return 2.0 * self.read()


class Three(Source):
    def read(self) -> float:
        return 3.0


@tick
def read_twice(source: Source) -> float:
    return source.doubled()


class Hasty(RotorLag):
    def __init__(self):
        super().__init__(1, 0.5, 0.1)

    def _close_gaps(self, targets: Floats, fraction: float) -> bool:
        return super()._close_gaps(targets, 2.0 * fraction)
