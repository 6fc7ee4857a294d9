"""What a solver found, and why it stopped."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from midge.numerics.errors import NumericsError


class Report:
    """`solution`, also named `root`, is a number or a list, as the start was.

    `reason` is "residual" (it is zero), "step" (the next one is within the tolerance), "cost" (so is the next fall in
    the sum of squares) or "rounding" (no step improves on it in these floats). In the `report` that an error carries,
    it is "iterations", "stalled" or "singular".

    `derivatives` is "autodiff", "given", "finite differences" if any were needed, or "none". A fit also has the `rank`
    of its last Jacobian: if that is below the number of parameters, the data do not fix them all.
    """

    def __init__(
        self,
        solution: "Any",
        residual_norm: float,
        reason: str,
        iterations: int,
        evaluations: int,
        derivatives: str,
        rank: "int | None" = None,
    ) -> None:
        self.solution = self.root = solution
        self.residual_norm = residual_norm
        self.reason = reason
        self.converged = reason in ("residual", "step", "cost", "rounding")
        self.iterations = iterations
        self.evaluations = evaluations
        self.derivatives = derivatives
        self.rank = rank

    def __repr__(self) -> str:
        names = ("solution", "residual_norm", "reason", "iterations", "evaluations", "derivatives", "rank")
        return "Report(" + ", ".join(name + "=" + repr(getattr(self, name)) for name in names) + ")"

    def attached_to(self, error: "NumericsError") -> "NumericsError":
        """The error, with this as its `report`, so that a caller can still have the last point."""
        error.report = self  # type: ignore[attr-defined]
        return error
