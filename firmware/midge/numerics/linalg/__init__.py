"""Linear algebra, in two forms that share each algorithm.

`Matrix` and the factorisations work in place on storage made in set-up code, return a status, and may be called by
ticks. The functions take lists of rows, allocate their results and raise, as SciPy's do.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from midge.numerics.linalg._cholesky import Cholesky as Cholesky
    from midge.numerics.linalg._eigen import SymmetricEigen as SymmetricEigen
    from midge.numerics.linalg._exponential import Exponential as Exponential
    from midge.numerics.linalg._functions import cholesky as cholesky
    from midge.numerics.linalg._functions import cond as cond
    from midge.numerics.linalg._functions import det as det
    from midge.numerics.linalg._functions import eigh as eigh
    from midge.numerics.linalg._functions import expm as expm
    from midge.numerics.linalg._functions import inv as inv
    from midge.numerics.linalg._functions import lstsq as lstsq
    from midge.numerics.linalg._functions import matmul as matmul
    from midge.numerics.linalg._functions import matrix_rank as matrix_rank
    from midge.numerics.linalg._functions import min_norm_solve as min_norm_solve
    from midge.numerics.linalg._functions import pinv as pinv
    from midge.numerics.linalg._functions import qr as qr
    from midge.numerics.linalg._functions import singular_values as singular_values
    from midge.numerics.linalg._functions import solve as solve
    from midge.numerics.linalg._functions import svd as svd
    from midge.numerics.linalg._functions import transpose as transpose
    from midge.numerics.linalg._lu import LU as LU
    from midge.numerics.linalg._matrix import Matrix as Matrix
    from midge.numerics.linalg._qr import QR as QR
    from midge.numerics.linalg._svd import SVD as SVD
    from midge.numerics.linalg._vectors import dot as dot
    from midge.numerics.linalg._vectors import norm as norm
else:
    _HOMES = (
        ("_vectors", "dot norm"),
        ("_matrix", "Matrix"),
        ("_lu", "LU"),
        ("_cholesky", "Cholesky"),
        ("_qr", "QR"),
        ("_svd", "SVD"),
        ("_eigen", "SymmetricEigen"),
        ("_exponential", "Exponential"),
        ("_functions", "matmul transpose solve det inv cholesky qr lstsq eigh expm"),
        ("_functions", "svd singular_values matrix_rank cond pinv min_norm_solve"),
    )

    def __getattr__(name):
        """Load a name's module when it is first asked for, so that RAM goes only to what is used."""
        if name == "__all__":
            return __dir__()
        for module, names in _HOMES:
            if name in names.split():
                globals()[name] = found = getattr(__import__(__name__ + "." + module, None, None, (name,)), name)
                return found
        raise AttributeError("midge.numerics.linalg has no " + repr(name))

    def __dir__():
        return [name for _, names in _HOMES for name in names.split()]
