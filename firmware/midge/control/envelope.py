"""The mixer's set-up: each rotor's share of a command, and the commands that the rotors can meet.

A rotor's thrust is linear in the command, so its limits cut a slab out of (thrust, roll, pitch, yaw). Adding two
slabs so that yaw cancels bounds thrust whatever the yaw; adding three so that thrust cancels too bounds roll and pitch
whatever the rest. This is Fourier-Motzkin elimination, and it leaves the tick no search to do.
"""

from math import exp, isfinite, sqrt

from midge.control.rotors import Rotor, UncontrollableError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_AXES = ("thrust", "roll", "pitch", "yaw")

# Both are fractions of a like quantity, so that size and units do not matter, and both are far above 32-bit rounding.
_LEAST_AUTHORITY = 1e-3  # an axis with less is not controlled
_NEGLIGIBLE = 2e-5  # a coefficient with less has cancelled


def effect(rotor: Rotor) -> "tuple[float, float, float, float]":
    """The thrust, and the roll, pitch and yaw torques, from 1 N on this rotor."""
    return 1.0, rotor.position.y, -rotor.position.x, rotor.spin * rotor.torque_per_thrust


class Envelope:
    """A layout's mix, and its bounds with the lesser axes eliminated."""

    def __init__(self, rotors: "Sequence[Rotor]") -> None:
        self._rotors = rotors
        self.shares = _shares(rotors)  # for each rotor, N for one unit of thrust, roll, pitch and yaw
        largest = [max(abs(share[axis]) for share in self.shares) for axis in range(4)]
        self._thrust = [share[0] / largest[0] for share in self.shares]
        self._yaw = [share[3] / largest[3] for share in self.shares]

    def steers_yaw(self, rotor: int) -> bool:
        return abs(self._yaw[rotor]) > _NEGLIGIBLE

    def thrust_bounds(self) -> "list[tuple[float, float, float, float]]":
        """Each (a, b, low, high) says: low <= thrust + a * roll + b * pitch <= high."""
        bounds = []
        for j in range(len(self._rotors)):
            for i in range(j):
                weights = (self._yaw[j], -self._yaw[i])
                size = abs(weights[0]) + abs(weights[1])
                if size > _NEGLIGIBLE and abs(_dot(weights, (self._thrust[i], self._thrust[j]))) > _NEGLIGIBLE * size:
                    thrust, roll, pitch, low, high = self._add_slabs((i, j), weights)
                    low, high = sorted((low / thrust, high / thrust))
                    bounds.append((roll / thrust, pitch / thrust, low, high))
        return bounds

    def tilt_bounds(self) -> "list[tuple[float, float]]":
        """Each (a, b) says: a * roll + b * pitch <= 1."""
        bounds: list[tuple[float, float]] = []
        for k in range(len(self._rotors)):
            for j in range(k):
                for i in range(j):
                    weights = (self._minor(j, k), self._minor(k, i), self._minor(i, j))
                    if sum(abs(weight) for weight in weights) > _NEGLIGIBLE:
                        _, roll, pitch, low, high = self._add_slabs((i, j, k), weights)
                        bounds += [(roll / low, pitch / low), (roll / high, pitch / high)]  # low < 0 < high: it hovers
            bounds = _convex_hull(bounds)  # a bound inside the hull of the others follows from them
        return bounds

    def _minor(self, i: int, j: int) -> float:
        return self._thrust[i] * self._yaw[j] - self._thrust[j] * self._yaw[i]

    def _add_slabs(
        self, indices: "Sequence[int]", weights: "Sequence[float]"
    ) -> "tuple[float, float, float, float, float]":
        """A weighted sum of rotor thrusts: its coefficients of thrust, roll and pitch, then its least and greatest."""
        thrust, roll, pitch = (_dot(weights, [self.shares[i][axis] for i in indices]) for axis in range(3))
        ends = [
            (weight * self._rotors[i].min_thrust, weight * self._rotors[i].max_thrust)
            for i, weight in zip(indices, weights)
        ]
        return thrust, roll, pitch, sum(min(pair) for pair in ends), sum(max(pair) for pair in ends)


def _shares(rotors: "Sequence[Rotor]") -> "list[list[float]]":
    """The least-squares mix, in which a stronger rotor takes more of the load."""
    total = sum(rotor.max_thrust for rotor in rotors)
    weights = [rotor.max_thrust / total for rotor in rotors]
    for _ in range(12):
        shares = _pseudoinverse(rotors, weights)
        if _hovers(rotors, [share[0] for share in shares]):
            return shares
        if len(rotors) == 4:  # there is no other mix
            break
        # Far off centre, least squares asks a distant rotor to pull down. This is a damped Newton step to the
        # balanced mix of greatest entropy, in which every rotor pushes.
        weights = [w * exp(min(max(share[0] / w - 1.0, -1.0), 1.0)) for w, share in zip(weights, shares)]
    raise UncontrollableError("the rotors cannot hover without torque inside their limits: check positions and spins")


def _hovers(rotors: "Sequence[Rotor]", shares: "Sequence[float]") -> bool:
    """Whether some thrust, with no torque, leaves every rotor room to move both ways."""
    if min(shares) < _LEAST_AUTHORITY * max(shares):
        return False
    least = max(rotor.min_thrust / share for rotor, share in zip(rotors, shares))
    most = min(rotor.max_thrust / share for rotor, share in zip(rotors, shares))
    return most - least > _LEAST_AUTHORITY * most


def _pseudoinverse(rotors: "Sequence[Rotor]", weights: "Sequence[float]") -> "list[list[float]]":
    """W Bᵀ (B W Bᵀ)⁻¹ for the rotors' effects B, by QR of √W Bᵀ, which does not square the condition number.

    It is Gram-Schmidt written out, since a Pico that holds the autopilot has no room for `numerics.linalg`.
    """
    roots = [sqrt(weight) for weight in weights]
    q = [[root * float(effect(rotor)[axis]) for root, rotor in zip(roots, rotors)] for axis in range(4)]  # its columns
    r = [[0.0] * 4 for _ in range(4)]
    sizes = [_norm(column) for column in q]
    sizes[1] = sizes[2] = max(sizes[1], sizes[2])  # else rotors in a line would control the other axis by rounding
    for axis in range(4):
        for earlier in list(range(axis)) * 2:  # the second pass removes what rounding left of the first
            overlap = _dot(q[earlier], q[axis])
            r[earlier][axis] += overlap
            q[axis] = [own - overlap * other for own, other in zip(q[axis], q[earlier])]
        r[axis][axis] = _norm(q[axis])  # what this axis has that those before it do not
        if not r[axis][axis] > _LEAST_AUTHORITY * sizes[axis]:
            raise UncontrollableError(f"the rotors cannot control {_AXES[axis]} alone: check positions and spins")
        q[axis] = [own / r[axis][axis] for own in q[axis]]

    shares = [[0.0] * 4 for _ in rotors]
    for i, share in enumerate(shares):
        for axis in (3, 2, 1, 0):  # back substitution
            share[axis] = (roots[i] * q[axis][i] - _dot(r[axis], share)) / r[axis][axis]
            if not isfinite(share[axis]):
                raise UncontrollableError(
                    "the mix is too large for a float: check the units of the positions and torques"
                )
    return shares


def _dot(a: "Sequence[float]", b: "Sequence[float]") -> float:
    return sum(x * y for x, y in zip(a, b))


def _norm(vector: "Sequence[float]") -> float:
    """Even where its square is too large or too small for a float."""
    largest = max(abs(x) for x in vector)
    return largest and largest * sqrt(sum((x / largest) ** 2 for x in vector))


def _convex_hull(points: "list[tuple[float, float]]") -> "list[tuple[float, float]]":
    """Andrew's monotone chain. Of points that differ by rounding alone, the first is kept."""
    distinct: list[tuple[float, float]] = []
    for x, y in points:
        if all(abs(x - u) + abs(y - v) > 1e-6 * (abs(x) + abs(y)) for u, v in distinct):
            distinct.append((x, y))
    distinct.sort()
    hull: list[tuple[float, float]] = []
    for sweep in (distinct, distinct[::-1]):
        chain: list[tuple[float, float]] = []
        for x, y in sweep:
            while len(chain) >= 2:
                (x0, y0), (x1, y1) = chain[-2:]
                if (x1 - x0) * (y - y0) > (y1 - y0) * (x - x0):
                    break
                chain.pop()
            chain.append((x, y))
        hull += chain[:-1]
    return hull
