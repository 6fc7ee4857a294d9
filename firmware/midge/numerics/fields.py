"""Calculus of vector fields in 2D and 3D. A field takes a point, as a list, and gives as many components.

`method` is autodiff's. It applies to the field for `curl` and `divergence`, and to the curve or surface for the
integrals, whose other options (`rule=`, `n=`, `summation=`) are those of `integrate.multiple`.
"""

from midge.numerics import autodiff
from midge.numerics._calculus import all_finite, listed
from midge.numerics.errors import ShapeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any

    Field = Callable[[list[Any]], Iterable[Any]]
    Curve = Callable[[Any], Iterable[Any]]


def divergence(field: "Field", x: "Iterable[float]", method: str = "autodiff") -> float:
    rows = _jacobian(field, x, method)
    return sum(rows[i][i] for i in range(len(rows)))


def curl(field: "Field", x: "Iterable[float]", method: str = "autodiff") -> "Any":
    """A list in 3D. In 2D it is a number: the component out of the plane."""
    rows = _jacobian(field, x, method)
    about_z = rows[1][0] - rows[0][1]
    return about_z if len(rows) == 2 else [rows[2][1] - rows[1][2], rows[0][2] - rows[2][0], about_z]


def line_integral(
    field: "Field", curve: "Curve", a: float, b: float, method: str = "autodiff", **options: "Any"
) -> float:
    """The work along `curve(t)`, from t = a to b."""
    return _integral(field, lambda t: curve(t[0]), [(a, b)], _tangent, method, options)


def flux_integral(
    field: "Field", curve: "Curve", a: float, b: float, method: str = "autodiff", **options: "Any"
) -> float:
    """The flow across a plane `curve(t)`, from its left to its right: outward, if it runs anticlockwise."""
    return _integral(field, lambda t: curve(t[0]), [(a, b)], _curve_normal, method, options)


def surface_flux(
    field: "Field", surface: "Field", limits: "Sequence[Any]", method: str = "autodiff", **options: "Any"
) -> float:
    """The flow through `surface([u, v])` in 3D, along ∂/∂u × ∂/∂v. `limits` has those of u, then those of v."""
    if len(limits) != 2:
        raise ShapeError(f"a surface needs limits for 2 parameters, not {len(limits)}")
    return _integral(field, surface, limits, _surface_normal, method, options)


def _jacobian(field: "Field", x: "Iterable[float]", method: str) -> "list[list[float]]":
    point = _point(x)
    rows = autodiff.jacobian(field, point, method)
    _require_components(len(rows), point)
    return rows


def _integral(
    field: "Field",
    shape: "Field",
    limits: "Sequence[Any]",
    element: "Callable[[list[list[float]]], list[float]]",
    method: str,
    options: "dict[str, Any]",
) -> float:
    """Integrates the field's product with `element`, a vector made from the shape's Jacobian."""
    from midge.numerics.integrate import multiple

    def integrand(parameters: "list[float]") -> float:
        point = _point(shape(list(parameters)))
        direction = element(autodiff.jacobian(shape, parameters, method))
        components = all_finite(listed(field(point))[0], "the field")
        _require_components(len(components), point)
        return sum(a * b for a, b in zip(components, direction))

    return multiple(integrand, limits, **options)


def _tangent(rows: "list[list[float]]") -> "list[float]":
    return [row[0] for row in rows]


def _curve_normal(rows: "list[list[float]]") -> "list[float]":
    if len(rows) != 2:
        raise ShapeError("a curve has two sides only in 2D; in 3D, use surface_flux")
    return [rows[1][0], -rows[0][0]]


def _surface_normal(rows: "list[list[float]]") -> "list[float]":
    if len(rows) != 3:
        raise ShapeError("a surface must give points in 3D; in 2D, use flux_integral")
    x, y, z = rows
    return [y[0] * z[1] - z[0] * y[1], z[0] * x[1] - x[0] * z[1], x[0] * y[1] - y[0] * x[1]]


def _point(x: "Iterable[float]") -> "list[float]":
    point = listed(x)[0]
    if len(point) not in (2, 3):
        raise ShapeError(f"a point must have 2 or 3 coordinates, not {len(point)}")
    return all_finite(point, "a coordinate of the point")


def _require_components(count: int, point: "list[float]") -> None:
    if count != len(point):
        raise ShapeError(f"the field gave {count} components at a point of {len(point)}")
