"""Fits the work to where it runs: a CPU, a GPU or the XLA compiler."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator

import tensorflow as tf

_target: contextvars.ContextVar[str | None] = contextvars.ContextVar("target", default=None)


def under_xla() -> bool:
    """Whether the function being traced will be compiled, and so needs static shapes."""
    return tf.__internal__.get_enclosing_xla_context() is not None


@contextlib.contextmanager
def traced_for(device: str | None) -> Iterator[None]:
    """Shapes the graphs traced inside for "cpu" or "gpu". Either graph runs on both."""
    token = _target.set(device)
    try:
        yield
    finally:
        _target.reset(token)


def for_cpu() -> bool:
    """Whether to favour small temporaries and loops over whole-batch operations."""
    if under_xla():
        return False
    target = _target.get()
    return target == "cpu" if target else not tf.config.get_visible_devices("GPU")


def size(x: tf.Tensor, axis: int) -> int | tf.Tensor:
    """The length of an axis: a Python integer wherever it is known while tracing."""
    return tf.shape(x)[axis] if x.shape[axis] is None else x.shape[axis]


def widened(x: tf.Tensor) -> tf.Tensor:
    """Casts to float32, unless that would lose precision."""
    x = tf.convert_to_tensor(x)
    return x if x.dtype == tf.float64 else tf.cast(x, tf.float32)


def in_tiles(
    work: Callable[[slice], tf.Tensor],
    rows: int | tf.Tensor,
    tile: int | tf.Tensor,
    result: tf.TensorSpec,
) -> tf.Tensor:
    """Runs `work` on consecutive slices of `rows` rows, and joins the results along axis 0.

    Args:
        work: gives the result for one slice of the rows.
        rows: how many rows there are.
        tile: the most rows in a slice.
        result: the type and shape of each result, with a free first axis.
    """
    if isinstance(rows, int) and isinstance(tile, int) and rows <= tile:
        return work(slice(0, rows))
    count = tf.maximum((rows + tile - 1) // tile, 1)
    pieces = tf.TensorArray(result.dtype, count, infer_shape=False, element_shape=result.shape)
    _, pieces = tf.while_loop(
        lambda i, _: i < count,
        lambda i, done: (i + 1, done.write(i, work(slice(i * tile, (i + 1) * tile)))),
        (0, pieces),
        # Two at a time hides the single-threaded operations, and still bounds the memory.
        parallel_iterations=2,
    )
    return tf.ensure_shape(pieces.concat(), result.shape)
