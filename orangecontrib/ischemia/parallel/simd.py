"""A Numba type for a vector of 16 float32 lanes, which LLVM maps to the processor's SIMD instructions.

Numba's auto-vectorizer handles neither argmax nor ``exp``, and its loop prologue costs more than a whole
loop over the 60 rows of a pair of classes. A scalar argument is broadcast to all lanes. Loads and stores
are not bounds-checked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANE_COUNT = 16
_FLOAT_BYTES = 4
_MANTISSA_BITS = 23
_EXPONENT_BIAS = 127
_FLOAT_VECTOR = ir.VectorType(ir.FloatType(), LANE_COUNT)
_INTEGER_VECTOR = ir.VectorType(ir.IntType(32), LANE_COUNT)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


_vector_type = _VectorType()
register_model(_VectorType)(
    lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, _FLOAT_VECTOR)
)


def round_up_to_lanes(count: Any) -> Any:
    """Round an integer, or an array of integers, up to a multiple of ``LANE_COUNT``."""
    return (count + LANE_COUNT - 1) // LANE_COUNT * LANE_COUNT


def allocate_aligned_zeros(count: int) -> np.ndarray:
    """Return a float32 array that is aligned so that no vector straddles two cache lines."""
    buffer = np.zeros(count + LANE_COUNT, np.float32)
    start = -buffer.ctypes.data // _FLOAT_BYTES % LANE_COUNT
    return buffer[start : start + count]


def _cast_to_vector(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _vector_type:
        return value
    scalar = context.cast(builder, value, numba_type, types.float32)
    vector = builder.insert_element(_FLOAT_VECTOR(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(vector, vector, _INTEGER_VECTOR(None))


def _define_intrinsic(
    emit: Callable[..., Any], *argument_types: Any, return_type: Any = _vector_type
) -> tuple[Any, Callable[..., Any]]:
    """Return the signature and code generator of an intrinsic that applies ``emit(builder, *vectors)``."""

    def generate_code(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        typed_arguments = zip(arguments, argument_types, strict=True)
        return emit(builder, *(_cast_to_vector(context, builder, *pair) for pair in typed_arguments))

    return return_type(*argument_types), generate_code


def _call_llvm(builder: Any, name: str, return_type: Any, *arguments: Any, **flags: Any) -> Any:
    signature = ir.FunctionType(return_type, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{LANE_COUNT}f32")
    return builder.call(function, arguments, **flags)


def _get_vector_pointer(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), _FLOAT_VECTOR.as_pointer())


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """Read the vector that starts at the flat index ``offset`` of a contiguous float32 array."""

    def generate_code(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pointer = _get_vector_pointer(context, builder, array, *arguments)
        return builder.load(pointer, align=_FLOAT_BYTES, typ=_FLOAT_VECTOR)

    return _vector_type(array, types.intp), generate_code


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write a vector at the flat index ``offset`` of a contiguous float32 array."""

    def generate_code(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        vector = _cast_to_vector(context, builder, arguments[2], value)
        builder.store(
            vector, _get_vector_pointer(context, builder, array, *arguments[:2]), align=_FLOAT_BYTES
        )

    return types.void(array, types.intp, value), generate_code


@intrinsic
def broadcast(_: Any, scalar: Any) -> Any:
    return _define_intrinsic(lambda _, vector: vector, scalar)


@intrinsic
def make_index_vector(_: Any, start: Any) -> Any:
    """Return ``start``, ``start + 1`` and so on, as floats."""
    offsets = _FLOAT_VECTOR([float(lane) for lane in range(LANE_COUNT)])
    return _define_intrinsic(lambda builder, vector: builder.fadd(vector, offsets), start)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return ``a * b + c``, fused where the processor supports it."""

    def emit(builder: Any, *vectors: Any) -> Any:
        return _call_llvm(builder, "fmuladd", _FLOAT_VECTOR, *vectors)

    return _define_intrinsic(emit, a, b, c)


@intrinsic
def where_greater(_: Any, a: Any, b: Any, if_true: Any, if_false: Any) -> Any:
    """Return the equivalent of ``np.where(a > b, if_true, if_false)``."""

    def emit(builder: Any, a: Any, b: Any, if_true: Any, if_false: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", a, b), if_true, if_false)

    return _define_intrinsic(emit, a, b, if_true, if_false)


@intrinsic
def reduce_max(_: Any, vector: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        return _call_llvm(builder, "vector.reduce.fmax", ir.FloatType(), x, fastmath=("nnan", "nsz"))

    return _define_intrinsic(emit, vector, return_type=types.float32)


@intrinsic
def reduce_sum(_: Any, vector: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        zero = ir.FloatType()(0)
        return _call_llvm(builder, "vector.reduce.fadd", ir.FloatType(), zero, x, fastmath=("reassoc",))

    return _define_intrinsic(emit, vector, return_type=types.float32)


@intrinsic
def _shift_low_bits_to_exponent(_: Any, vector: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        bits = builder.bitcast(x, _INTEGER_VECTOR)
        return builder.bitcast(
            builder.shl(bits, _INTEGER_VECTOR([_MANTISSA_BITS] * LANE_COUNT)), _FLOAT_VECTOR
        )

    return _define_intrinsic(emit, vector)


def _register_operator(python_operator: Callable[[Any, Any], Any], instruction: Callable[..., Any]) -> None:
    @intrinsic
    def apply_instruction(_: Any, a: Any, b: Any) -> Any:
        return _define_intrinsic(instruction, a, b)

    @overload(python_operator)
    def select_implementation(a, b):  # type: ignore[no-untyped-def]  # Numba compares it with the lambda's
        return (lambda a, b: apply_instruction(a, b)) if _vector_type in (a, b) else None


_register_operator(operator.add, ir.IRBuilder.fadd)
_register_operator(operator.sub, ir.IRBuilder.fsub)
_register_operator(operator.mul, ir.IRBuilder.fmul)
_register_operator(operator.truediv, ir.IRBuilder.fdiv)

# Adding this to a float32 rounds it to an integer, and leaves that integer plus the bias in the low bits.
_ROUNDING_OFFSET = 1.5 * 2**_MANTISSA_BITS + _EXPONENT_BIAS
# The polynomial that is 1 at 0, and has the smallest relative error from 2 ** x between -1/2 and 1/2.
_EXP2_SERIES = (0.0013264727, 0.0096715130, 0.0555073375, 0.2402224208, 0.6931469776, 1.0)
_MIN_EXP2_ARGUMENT = -60  # avoids slow denormal numbers


@njit(forceinline=True)
def exp2(x: Any) -> Any:
    """Return 2 ** x for x up to about 0, with a relative error below 3e-7, and clipped below at 2 ** -60."""
    x = where_greater(x, _MIN_EXP2_ARGUMENT, x, _MIN_EXP2_ARGUMENT)
    shifted = x + _ROUNDING_OFFSET
    fraction = x - (shifted - _ROUNDING_OFFSET)
    series = broadcast(_EXP2_SERIES[0])
    for coefficient in _EXP2_SERIES[1:]:
        series = multiply_add(series, fraction, coefficient)
    return series * _shift_low_bits_to_exponent(shifted)
