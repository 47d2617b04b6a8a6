"""Names for NumPy array types, and a limit on its threads."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Mask = NDArray[np.bool_]


def one_blas_thread[Function: Callable[..., Any]](function: Function) -> Function:
    """On a busy machine, threads that share small matrix products wait for each other and run many times slower."""
    return cast(Function, threadpool_limits.wrap(limits=1, user_api="blas")(function))
