"""NIST's 27 nonlinear regression problems (StRD). Run it to count how many SciPy and midge solve:

PYTHONPATH=tests python -m firmware.numerics.nist
"""

import re

import numpy as np

from shared_data import DATA


def names():
    return sorted(path.stem for path in DATA.glob("nist/*.dat"))


def read_problem(name):
    """The two starts, the certified parameters, and the rows of observations, each with its response first."""
    lines = (DATA / "nist" / f"{name}.dat").read_text("utf-8").splitlines()
    table = np.array([line.split()[2:5] for line in lines[40:60] if re.match(r"\s*b\d+ =", line)], float).T.tolist()
    return table[:2], table[2], np.loadtxt(lines[60:]).tolist()


def agrees(found, certified, digits=4):
    return found is not None and np.allclose(found, certified, rtol=10.0**-digits, atol=0)


def fit(name, rows, start, library="autodiff", solve=None):
    """Fit the model, written with the functions of `autodiff` or `math`. This also runs on MicroPython."""
    import math

    from midge.numerics import autodiff, optimize

    functions = {"autodiff": autodiff, "math": math}.get(library, library)
    exp, sin, cos, atan = functions.exp, functions.sin, functions.cos, functions.atan

    def cycle(x, period, cosine, sine):
        return cosine * cos(2 * math.pi * x / period) + sine * sin(2 * math.pi * x / period)

    def peak(x, height, centre, width):
        return height * exp(-((x - centre) ** 2) / width**2)

    def cubics(b, x):
        return (b[0] + b[1] * x + b[2] * x**2 + b[3] * x**3) / (1 + b[4] * x + b[5] * x**2 + b[6] * x**3)

    models = {
        "Bennett5": lambda b, x: b[0] * (b[1] + x) ** (-1 / b[2]),
        "BoxBOD": lambda b, x: b[0] * (1 - exp(-b[1] * x)),
        "Chwirut": lambda b, x: exp(-b[0] * x) / (b[1] + b[2] * x),
        "DanWood": lambda b, x: b[0] * x ** b[1],
        "ENSO": lambda b, x: b[0] + cycle(x, 12, *b[1:3]) + cycle(x, *b[3:6]) + cycle(x, *b[6:9]),
        "Eckerle4": lambda b, x: b[0] / b[1] * exp(-0.5 * ((x - b[2]) / b[1]) ** 2),
        "Gauss": lambda b, x: b[0] * exp(-b[1] * x) + peak(x, *b[2:5]) + peak(x, *b[5:8]),
        "Hahn1": cubics,
        "Kirby2": lambda b, x: (b[0] + b[1] * x + b[2] * x**2) / (1 + b[3] * x + b[4] * x**2),
        "Lanczos": lambda b, x: b[0] * exp(-b[1] * x) + b[2] * exp(-b[3] * x) + b[4] * exp(-b[5] * x),
        "MGH09": lambda b, x: b[0] * (x**2 + x * b[1]) / (x**2 + x * b[2] + b[3]),
        "MGH10": lambda b, x: b[0] * exp(b[1] / (x + b[2])),
        "MGH17": lambda b, x: b[0] + b[1] * exp(-x * b[3]) + b[2] * exp(-x * b[4]),
        "Misra1a": lambda b, x: b[0] * (1 - exp(-b[1] * x)),
        "Misra1b": lambda b, x: b[0] * (1 - (1 + b[1] * x / 2) ** -2),
        "Misra1c": lambda b, x: b[0] * (1 - (1 + 2 * b[1] * x) ** -0.5),
        "Misra1d": lambda b, x: b[0] * b[1] * x / (1 + b[1] * x),
        "Nelson": lambda b, time, temperature: b[0] - b[1] * time * exp(-b[2] * temperature),
        "Rat42": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)),
        "Rat43": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)) ** (1 / b[3]),
        "Roszman1": lambda b, x: b[0] - b[1] * x - atan(b[2] / (x - b[3])) / math.pi,
        "Thurber": cubics,
    }
    model = models.get(name) or models[name[:-1]]
    response = math.log if name == "Nelson" else float

    def residuals(b):
        return [model(b, *row[1:]) - response(row[0]) for row in rows]

    if solve:
        return solve(residuals, start)
    report = optimize.levenberg_marquardt(residuals, start)
    return report.solution, report.derivatives


def _count(label, solve):
    missed = []
    for name in names():
        starts, certified, rows = read_problem(name)
        missed += [f"{name}/{i + 1}" for i in (0, 1) if not agrees(solve(name, rows, starts[i]), certified)]
    print(f"{label}: {2 * len(names()) - len(missed)}", *missed)


def _scipy(**options):
    from scipy.optimize import least_squares

    def solve(residuals, start):
        with np.errstate(all="ignore"):
            return least_squares(residuals, start, method="lm", **options).x

    return lambda *problem: fit(*problem, np, solve)


if __name__ == "__main__":
    tight = {"ftol": 1e-15, "xtol": 1e-15, "gtol": 1e-15, "max_nfev": 100_000}
    relative = {"diff_step": 1.5e-8}  # by default it is absolute below 1, and too long for Hahn1's parameters
    for options in {}, tight, relative, tight | relative:
        _count(f"SciPy {options}", _scipy(**options))
    for library in "autodiff", "math":
        _count(f"midge, with {library}'s functions", lambda *problem, library=library: fit(*problem, library)[0])
