"""Vectors of float32 as values in kernels, so that sums stay in registers.

These are LLVM's portable vectors, which it splits to fit any CPU. A width is a compile-time constant.
"""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any, TypeAlias

from llvmlite import ir
from numba import config, extending, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features

from rlgames.compiled.bits import address, broadcast
from rlgames.compiled.jit import inline, intrinsic

Vector: TypeAlias = Any

# Whether kernels are compiled for AVX-512, with its 32 registers of 16 lanes.
HAS_WIDE_REGISTERS = "+avx512f" in (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES)
_FLOAT = ir.FloatType()
_LN_2 = math.log(2)
_EXP_LIMIT = 60.0  # keeps results and their reciprocals clear of denormals, which are slow


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"float32x{width}")


def vector_model(manager: Any, vector: VectorType) -> Any:
    return extending.models.PrimitiveModel(manager, vector, ir.VectorType(_FLOAT, vector.width))


extending.register_model(VectorType)(vector_model)


def _call(builder: Any, name: str, result: Any, args: Any, **flags: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{args[-1].type.count}f32")
    return builder.call(function, args, **flags)


def _loading(alignment: int) -> Callable[..., Any]:
    @intrinsic
    def load(_: Any, array: Any, index: Any, width: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector = ir.VectorType(_FLOAT, width.literal_value)
            return builder.load(address(context, builder, array, args[0], args[1], vector), align=alignment)

        return VectorType(width.literal_value)(array, types.int64, width), emit

    return load


# (array, index, width): `array[index : index + width]` as a vector
load = _loading(4)
load_aligned = _loading(16)  # from an address that is a multiple of 16, where a GPU loads four lanes at once


def _shuffled(builder: Any, values: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(values, values, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


@intrinsic
def load_pair(_: Any, array: Any, index: Any, width: Any) -> Any:
    """`array[index]` and `array[index + 1]`, in turns, over all lanes. It costs no more than to spread one number."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pair = address(context, builder, array, args[0], args[1], ir.VectorType(_FLOAT, 2))
        both = builder.load(builder.bitcast(pair, ir.DoubleType().as_pointer()), align=4)
        spread = broadcast(builder, both, width.literal_value // 2)
        return builder.bitcast(spread, ir.VectorType(_FLOAT, width.literal_value))

    return VectorType(width.literal_value)(array, types.int64, width), emit


@intrinsic
def pair_sums(_: Any, vector: Any) -> Any:
    """The sum of each two neighbouring lanes, in a vector of half the width."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(*(_shuffled(builder, args[0], list(range(first, vector.width, 2))) for first in (0, 1)))

    return VectorType(vector.width // 2)(vector), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector into an array from `index` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address(context, builder, array, args[0], args[1], args[2].type), align=4)

    return types.void(array, types.int64, vector), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask the CPU to bring `array[index]` into its second-level cache. An index past the end does no harm."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        place, number = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [place.type, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [place, number(0), number(2), number(1)])  # to read, for a while, as data

    return types.void(array, types.int64), emit


def _lanewise(operation: Callable[..., Any], operands: tuple[Any, ...]) -> Any:
    """The signature and code of an operation on vectors, among which a number stands for every lane."""
    vector = next(operand for operand in operands if isinstance(operand, VectorType))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return operation(builder, *(broadcast(builder, a, vector.width) if a.type == _FLOAT else a for a in args))

    return vector(*(vector if operand == vector else types.float32 for operand in operands)), emit


def _binary(operation: Callable[..., Any]) -> Callable[..., Any]:
    return intrinsic(lambda _, first, second: _lanewise(operation, (first, second)))


add = _binary(lambda builder, a, b: builder.fadd(a, b))
subtract = _binary(lambda builder, a, b: builder.fsub(a, b))
multiply = _binary(lambda builder, a, b: builder.fmul(a, b))
divide = _binary(lambda builder, a, b: builder.fdiv(a, b))
# Both keep a NaN in the first operand, so that a broken network is noticed.
maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), b, a))


@intrinsic
def multiply_add(_: Any, first: Any, second: Any, addend: Any) -> Any:
    """`first * second + addend`."""
    return _lanewise(lambda builder, *args: _call(builder, "fmuladd", args[0].type, args), (first, second, addend))


@intrinsic
def _nearest_whole(_: Any, vector: Any) -> Any:
    return _lanewise(lambda builder, value: _call(builder, "rint", value.type, [value]), (vector,))


@intrinsic
def _power_of_two(_: Any, exponents: Any) -> Any:
    def operation(builder: Any, value: Any) -> Any:
        words = ir.VectorType(ir.IntType(32), exponents.width)
        biased = builder.add(builder.fptosi(value, words), words([127] * exponents.width))
        return builder.bitcast(builder.shl(biased, words([23] * exponents.width)), value.type)

    return _lanewise(operation, (exponents,))


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if builder.module.triple.startswith("nvptx"):  # a GPU's compiler lacks the instruction below
            lanes = (builder.extract_element(args[0], ir.IntType(32)(lane)) for lane in range(vector.width))
            return reduce(builder.fadd, lanes)
        return _call(builder, "vector.reduce.fadd", _FLOAT, [_FLOAT(-0.0), args[0]], fastmath=("reassoc",))

    return types.float32(vector), emit


@intrinsic
def largest(_: Any, vector: Any) -> Any:
    """The largest lane, in every lane, by halving. LLVM's own reduction is slower, since it passes over NaNs."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values, half = args[0], vector.width // 2
        while half:
            others = _shuffled(builder, values, [lane ^ half for lane in range(vector.width)])
            values, half = builder.select(builder.fcmp_ordered("<", values, others), others, values), half // 2
        return values

    return vector(vector), emit


@intrinsic
def nonzero(_: Any, vector: Any) -> Any:
    """Bit i is set unless lane i is 0. The vector must have at most 64 lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.fcmp_unordered("!=", args[0], args[0].type(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(vector.width)), ir.IntType(64))

    return types.int64(vector), emit


@inline
def exp(powers: Vector) -> Vector:
    """e to each lane, clipped to ±60 first: a power of two times a Taylor series for the remainder."""
    powers = minimum(maximum(powers, -_EXP_LIMIT), _EXP_LIMIT)
    twos = _nearest_whole(multiply(powers, 1 / _LN_2))
    rest = multiply_add(twos, -_LN_2, powers)
    series = multiply_add(multiply_add(multiply_add(rest, 1 / 720, 1 / 120), rest, 1 / 24), rest, 1 / 6)
    series = multiply_add(multiply_add(multiply_add(series, rest, 1 / 2), rest, 1.0), rest, 1.0)
    return multiply(series, _power_of_two(twos))
