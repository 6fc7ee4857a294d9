"""Makes the firmware's table of declinations from the World Magnetic Model. It needs `pip install pygeomag`.

PYTHONPATH=tests python -m trials.declination_table    rewrites the table
PYTHONPATH=tests python -m trials.declination_table errors    prints the firmware's errors against the model
"""

import math
import sys
from pathlib import Path

import numpy as np
from pygeomag import GeoMag

from midge.estimation import declination

YEAR = 2027.5  # the middle of WMM2025's five years
_MODEL = GeoMag(coefficients_file="wmm/WMM_2025.COF")
_MARK = "_TABLE = (\n"


def modelled(latitude, longitude):
    """All in degrees."""
    return _MODEL.calculate(glat=latitude, glon=longitude, alt=0, time=YEAR).d


def write():
    path, lines = Path(declination.__file__), []
    before, _, rest = path.read_text("utf-8").partition(_MARK)
    for latitude in range(-80, 81, 10):
        for west in (-180, 0):
            row = [round(modelled(latitude, longitude) * 256 / 360) % 256 for longitude in range(west, west + 180, 10)]
            lines.append('    b"' + "".join(f"\\x{byte:02x}" for byte in row) + '"\n')
    path.write_text(before + _MARK + "".join(lines) + rest[rest.index(")\n") :], "utf-8")


def errors():
    places = np.random.default_rng(0).uniform((-55, -180), (65, 180), (2000, 2))
    found = [math.degrees(declination.declination_at(*(round(x * 1e7) for x in place))) for place in places]
    missed = np.abs((np.array([modelled(*place) for place in places]) - found + 180) % 360 - 180)
    print("From 55° S to 65° N, in degrees: median, 99th percentile, worst:", *np.percentile(missed, (50, 99, 100)))


if __name__ == "__main__":
    errors() if sys.argv[1:] == ["errors"] else write()
