"""Sets a parameter from text, or says why a value is refused. A board loads this only then."""

from midge.parameters.angles import likely_degrees, to_radians
from midge.parameters.table import WHOLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from midge.parameters.parameters import Parameters

_HALF_TURN = 3.1416  # rad; past π, however that is rounded


def set_with_unit(parameters: "Parameters", index: int, name: str, value: float) -> bool:
    """As `set`, for a value that was stored or came with its unit. A declination may then be any angle."""
    if name != "DECLINATION":
        return parameters.set(index, value)
    limits, at = parameters._limits, 2 * index
    usual = limits[at], limits[at + 1]
    limits[at], limits[at + 1] = -_HALF_TURN, _HALF_TURN
    is_set = parameters.set(index, value)
    limits[at], limits[at + 1] = usual
    return is_set


def assign(parameters: "Parameters", index: int, name: str, value: "float | str") -> None:
    angular_unit = ("", "rad", "rad/s", "rad/s^2")[parameters._flags[index] >> 6]
    lowest, highest = parameters._limits[2 * index], parameters._limits[2 * index + 1]
    try:
        number, has_unit = float(value), False
    except ValueError:
        if not angular_unit:
            raise ValueError(f"{name} must be a number, not '{value}'") from None
        number, has_unit = to_radians(str(value), angular_unit), True
    if name == "DECLINATION" and has_unit:
        lowest, highest = -_HALF_TURN, _HALF_TURN
    if angular_unit and highest < number < highest * 1.000001:  # 70deg may round to just past a limit of 70°
        number = highest
    if set_with_unit(parameters, index, name, number) if has_unit else parameters.set(index, number):
        return
    if parameters.damaged:
        raise ValueError(f"{name} cannot be set until the damaged parameters are reset")
    if parameters._allows(index, number) or (has_unit and lowest <= number <= highest):
        raise ValueError(f"{name} cannot be changed while armed")
    if name == "DECLINATION" and not has_unit and abs(number) <= 180:
        raise ValueError(likely_degrees(name, number))
    kind = "a whole number " if parameters._flags[index] & WHOLE else ""
    hint = f"; it is in radians, so for degrees write {number:g}deg" if angular_unit and not has_unit else ""
    raise ValueError(f"{name} must be {kind}from {lowest:g} to {highest:g}, not {value}{hint}")
