"""NumPy's scalars, ufuncs and one-dimensional arrays, with NumPy's own results to the last bit.

values      the compiled forms, and casts
scalars     what Python's built-ins make of a scalar
error_state what `np.errstate` and `np.seterr` ask for
kernels     the ufuncs that are a few instructions
loops       all other ufuncs, by a call of their own machine code
ufuncs      promotion, broadcasting, and the operators
making      new arrays
arrays      indexing, changing and converting arrays
matrices    constant arrays of two dimensions
functions   `where`, `round`, `clip` and the like, for scalars and arrays
labels      `where` and `select` among texts
reductions  from an array to a number
ordering    sorting, searching, medians and interpolation
"""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
