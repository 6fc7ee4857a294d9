"""Vectors, rotations and rigid motions, in two and three dimensions. All are @value records that ticks can use.

The groups SO2, SE2, SO3 and SE3 share their methods, and follow Solà, Deray and Atchuthan, "A micro Lie theory for
state estimation in robotics", 2018. A tangent has its linear part first, and perturbs on the right, in body axes.
"""

from midge.numerics.spatial._quaternion import IDENTITY, Quaternion
from midge.numerics.spatial._vector3 import ZERO, Vector3

__all__ = [
    "IDENTITY", "SE2", "SE3", "SO2", "SO3", "ZERO", "Quaternion", "Twist", "Vector2", "Vector3", "Wrench", "wrap_angle",
]  # fmt: skip

TYPE_CHECKING = False
if TYPE_CHECKING:  # which midge's compiler follows too
    from midge.numerics.spatial._se2 import SE2
    from midge.numerics.spatial._se3 import SE3
    from midge.numerics.spatial._so2 import SO2
    from midge.numerics.spatial._so3 import SO3
    from midge.numerics.spatial._twist import Twist
    from midge.numerics.spatial._vector2 import Vector2, wrap_angle
    from midge.numerics.spatial._wrench import Wrench
else:

    def __getattr__(name):
        """Load a file when it is first needed, so that RAM goes only to those in use. Each is named for its class."""
        if name not in __all__:
            raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
        file = "vector2" if name == "wrap_angle" else name.lower()
        return getattr(__import__(f"{__name__}._{file}", None, None, [name]), name)
