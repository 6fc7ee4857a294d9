"""ROS maps: a YAML file that describes an image."""

import io
import math
import reprlib
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import yaml
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from midge.navigation.grid import FREE, UNKNOWN, WALL
from midge.parameters.angles import to_radians
from midge_host.formats.maps.floor_plan import SIZE_LIMIT, FloorPlan, MapError, check_size

_LONGEST_YAML = 100_000  # characters
_MODES = ("trinary", "scale", "raw")
_FLAGS = {"0": False, "false": False, "no": False, "off": False, "1": True, "true": True, "yes": True, "on": True}
_DEFAULTS = {"negate": 0, "occupied_thresh": 0.65, "free_thresh": 0.196, "mode": "trinary"}
_WHITE = 3 * 0xFFFF  # the sum of three 16-bit channels
_UNEXPLORED = 205  # the grey that every map saver gives an unknown cell, though nav2's free_thresh of 0.25 passes it
_SHADES = np.array([_UNEXPLORED, 254, 0, 0], np.uint8)  # of UNKNOWN, FREE, WALL and WINDOW
_BAND = 24  # levels by which editing or compressing an image may move that grey: half the way to free
_LOSSY = (".jpg", ".jpeg", ".webp")


def ros_files(plan: FloorPlan, stem: str) -> dict[str, bytes]:
    """A YAML file and a PGM, by name. Windows are occupied, like walls."""
    image = io.BytesIO()
    Image.fromarray(_SHADES[plan.kinds[::-1]]).save(image, "PPM")
    origin = [round(float(number), 9) for number in (*plan.origin, plan.yaw)]
    settings = {"image": f"{stem}.pgm", "resolution": float(f"{plan.cell_size:.7g}"), "origin": origin, **_DEFAULTS}
    description = yaml.safe_dump(settings, sort_keys=False, default_flow_style=None, encoding="utf-8")
    return {f"{stem}.yaml": description, f"{stem}.pgm": image.getvalue()}


def parse_ros_map(text: str, path: Path) -> FloorPlan:
    settings = _Settings(text, path)
    resolution = settings.number("resolution", 1e-6, 1e6, "a positive number of metres")
    x, y, yaw = settings.origin()
    free, occupied = (settings.number(f"{name}_thresh", 0.0, 1.0, "from 0 to 1") for name in ("free", "occupied"))
    if free > occupied:
        raise settings.error("free_thresh", f"at most occupied_thresh, {occupied:g}")
    is_negated = _FLAGS[settings.choice("negate", tuple(_FLAGS), "0 or 1")]
    mode = settings.choice("mode", _MODES, "trinary, scale or raw")
    image = path.parent / settings.text("image", "a file's name")
    shade, is_opaque = _read_image(image, settings.place("image"))

    levels = np.arange(int(shade.max()) + 1) / (_WHITE / 255)  # each shade is classed once
    if mode == "raw":
        occupancy = np.where(levels.round() <= 100, levels.round() / 100, np.nan)
    else:
        levels = 255 - levels if is_negated else levels
        occupancy = (255 - levels) / 255
        # A threshold that already leaves that grey out is obeyed: older maps draw thinly seen floor just above it
        if free > (255 - _UNEXPLORED) / 255 or image.suffix.lower() in _LOSSY:
            occupancy[np.abs(levels - _UNEXPLORED) <= _BAND] = np.nan
    kinds = np.select([occupancy > occupied, (occupancy < free) | (occupancy == 0)], [WALL, FREE], UNKNOWN)
    return FloorPlan(
        np.where(is_opaque, kinds.astype(np.uint8)[shade], np.uint8(UNKNOWN))[::-1], resolution, (x, y), yaw
    )


def _read_image(path: Path, place: str) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """Each pixel's shade, from 0 to `_WHITE`, and whether it is wholly opaque."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            check_size(*image.size, str(path))
            if image.mode.startswith("I"):  # 16 bits
                grey = np.asarray(image).astype(np.int32)
                return 3 * grey.clip(0, 0xFFFF), grey != image.info.get("transparency", -1)
            if image.mode == "F":
                raise ValueError("its pixels are floats; save it with 8 or 16 bits a pixel")
            pixels = np.asarray(image.convert("RGBA"))
    except Image.DecompressionBombError as error:
        raise MapError(f"{path}: the image is too large; {SIZE_LIMIT}") from error
    except UnidentifiedImageError as error:
        raise MapError(f"{place}: {path} is not an image; use PGM, PNG or BMP") from error
    except (OSError, ValueError, SyntaxError) as error:  # Pillow raises all three for a damaged file
        cause = getattr(error, "strerror", None) or error
        raise MapError(f"{place}: cannot read the image {path}: {cause}") from error
    red, green, blue, alpha = np.moveaxis(pixels, -1, 0)
    return (red.astype(np.int32) + green + blue) * (0xFFFF // 255), alpha == 255


class _Settings:
    """Values stay text until they are asked for, as in ROS, so that `5e-2` is a number and `1.png` a name."""

    def __init__(self, text: str, path: Path) -> None:
        self._path = path
        if len(text) > _LONGEST_YAML:
            raise MapError(f"{path}: a ROS map's YAML file may have at most {_LONGEST_YAML:,} characters")
        try:
            root = yaml.compose(text.replace("\t", " "), yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark
            place = f"{path}:{mark.line + 1}:{mark.column + 1}" if mark else path
            raise MapError(f"{place}: not valid YAML: {error.problem}") from error
        except (yaml.YAMLError, RecursionError) as error:
            raise MapError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from error
        if not isinstance(root, yaml.MappingNode):
            raise MapError(f"{path}: not a ROS map, which has the lines 'image: ', 'resolution: ' and 'origin: '")
        self._nodes: dict[str, yaml.Node] = {}
        for key, node in root.value:
            if isinstance(key, yaml.ScalarNode) and self._nodes.setdefault(key.value, node) is not node:
                raise MapError(f"{path}:{key.start_mark.line + 1}: {key.value} is given twice")

    def place(self, key: str) -> str:
        return f"{self._path}:{self._nodes[key].start_mark.line + 1}" if key in self._nodes else str(self._path)

    def error(self, key: str, expected: str) -> MapError:
        node = self._nodes.get(key)
        if node is None and key not in _DEFAULTS:
            return MapError(f"{self._path}: {key} is missing; it must be {expected}")
        found = f", not {reprlib.repr(node.value)}" if isinstance(node, yaml.ScalarNode) else ""
        return MapError(f"{self.place(key)}: {key} must be {expected}{found}")

    def text(self, key: str, expected: str) -> str:
        node = self._nodes.get(key)
        if node is None and key in _DEFAULTS:
            return str(_DEFAULTS[key])
        if not isinstance(node, yaml.ScalarNode) or not node.value:
            raise self.error(key, expected)
        return str(node.value)

    def choice(self, key: str, choices: tuple[str, ...], expected: str) -> str:
        chosen = self.text(key, expected).lower()
        if chosen not in choices:
            raise self.error(key, expected)
        return chosen

    def number(self, key: str, least: float, most: float, expected: str) -> float:
        number = _number(self.text(key, expected))
        if not least <= number <= most:
            raise self.error(key, expected)
        return number

    def origin(self) -> list[float]:
        node = self._nodes.get("origin")
        numbers = [_number(item.value) for item in node.value] if isinstance(node, yaml.SequenceNode) else []
        if len(numbers) == 3 and math.isnan(numbers[2]) and node:
            with suppress(ValueError):
                numbers[2] = to_radians(str(node.value[2].value))
        if len(numbers) != 3 or not all(map(math.isfinite, numbers)):
            raise self.error("origin", "three numbers, [x, y, yaw]")
        return numbers


def _number(text: str) -> float:
    try:
        return float(text)
    except (TypeError, ValueError):
        return math.nan
