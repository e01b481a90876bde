"""Vectors as values in kernels, so that sums stay in registers.

These are LLVM's portable vectors, which it splits to fit any CPU. A width is a compile-time constant. A vector
has the type of the array that it came from: float32, or for `add`, `subtract` and `maximum` also int32 or int16.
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
_LANE_TYPES = {types.float32: _FLOAT, types.int32: ir.IntType(32), types.int16: ir.IntType(16)}
_LN_2 = math.log(2)
_EXP_LIMIT = 60.0  # keeps results and their reciprocals clear of denormals, which are slow


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, width: int, dtype: Any = types.float32) -> None:
        self.width, self.dtype, self.lane_bytes = width, dtype, dtype.bitwidth // 8
        super().__init__(f"{dtype}x{width}")

    @property
    def in_llvm(self) -> Any:
        return ir.VectorType(_LANE_TYPES[self.dtype], self.width)


def vector_model(manager: Any, vector: VectorType) -> Any:
    return extending.models.PrimitiveModel(manager, vector, vector.in_llvm)


extending.register_model(VectorType)(vector_model)


def _call(builder: Any, name: str, result: Any, args: Any, **flags: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    vector = f"v{args[-1].type.count}{args[-1].type.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{vector}")
    return builder.call(function, args, **flags)


def _loading(alignment: int | None) -> Callable[..., Any]:
    @intrinsic
    def load(_: Any, array: Any, index: Any, width: Any) -> Any:
        vector = VectorType(width.literal_value, array.dtype)

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            start = address(context, builder, array, args[0], args[1], vector.in_llvm)
            return builder.load(start, align=alignment or vector.lane_bytes)

        return vector(array, types.int64, width), emit

    return load


# (array, index, width): `array[index : index + width]` as a vector
load = _loading(None)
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
        builder.store(
            args[2], address(context, builder, array, args[0], args[1], args[2].type), align=vector.lane_bytes
        )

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
        spread = (arg if arg.type == vector.in_llvm else broadcast(builder, arg, vector.width) for arg in args)
        return operation(builder, *spread)

    return vector(*(vector if operand == vector else vector.dtype for operand in operands)), emit


def _binary(operation: Callable[..., Any]) -> Callable[..., Any]:
    return intrinsic(lambda _, first, second: _lanewise(operation, (first, second)))


def _is_float(vector: Any) -> bool:
    return bool(vector.type.element == _FLOAT)


def _less(builder: Any, first: Any, second: Any) -> Any:
    return builder.fcmp_ordered("<", first, second) if _is_float(first) else builder.icmp_signed("<", first, second)


# Integers wrap round.
add = _binary(lambda builder, a, b: builder.fadd(a, b) if _is_float(a) else builder.add(a, b))
subtract = _binary(lambda builder, a, b: builder.fsub(a, b) if _is_float(a) else builder.sub(a, b))
multiply = _binary(lambda builder, a, b: builder.fmul(a, b))
divide = _binary(lambda builder, a, b: builder.fdiv(a, b))
# Both keep a NaN in the first operand, so that a broken network is noticed.
maximum = _binary(lambda builder, a, b: builder.select(_less(builder, a, b), b, a))
minimum = _binary(lambda builder, a, b: builder.select(_less(builder, b, a), b, a))


@intrinsic
def multiply_add(_: Any, first: Any, second: Any, addend: Any) -> Any:
    """`first * second + addend`."""
    return _lanewise(lambda builder, *args: _call(builder, "fmuladd", args[0].type, args), (first, second, addend))


@intrinsic
def as_floats(_: Any, vector: Any) -> Any:
    floats = VectorType(vector.width)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return args[0] if vector == floats else builder.sitofp(args[0], floats.in_llvm)

    return floats(vector), emit


@intrinsic
def dot(_: Any, first: Any, second: Any) -> Any:
    """Of two vectors of int16, summed in int32."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = VectorType(first.width, types.int32).in_llvm
        products = builder.mul(builder.sext(args[0], wide), builder.sext(args[1], wide))
        pairs = builder.add(*(_shuffled(builder, products, list(range(start, first.width, 2))) for start in (0, 1)))
        return _call(builder, "vector.reduce.add", wide.element, [pairs])  # x86 has one instruction for `pairs`

    return types.int32(first, second), emit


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
