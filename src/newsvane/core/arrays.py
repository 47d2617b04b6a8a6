"""Names for NumPy array types, and a limit on its threads."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def one_blas_thread(function: _Function) -> _Function:
    """On a busy machine, threads that share small matrix products wait for each other and run many times slower."""
    return cast(_Function, threadpool_limits.wrap(limits=1, user_api="blas")(function))
