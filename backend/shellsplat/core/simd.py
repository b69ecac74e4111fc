"""Float8: eight float32 lanes in one register, as a Numba type.

LLVM's loop vectoriser copes neither with Gaussians under eight pixels wide nor with rows of a table, so the rasteriser
spells its vectors out. Arithmetic, `min`, `max`, `math.sqrt` and `math.log2` take a Float8 as they take a float, and so
do the functions of `vectors`. The IR is generic: LLVM turns it into AVX, SSE or NEON to suit the machine.

An intrinsic is called with Numba's types, and its `emit` with an IR builder and IR values.
"""

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

Float8: TypeAlias = Any  # it exists only inside kernels
_Lowering = tuple[types.Type, Callable[..., ir.Value]]  # what Numba wants of an intrinsic: a signature and a generator

LANES = 8
_INT32 = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(_INT32, LANES)
_FAST = ("contract",)
_FLOAT_ALIGNMENT = 4
_PREFETCH_HINTS = (0, 3, 1)  # for reading, into all cache levels, as data

_MANTISSA_BITS = 23
_MANTISSA_MASK = (1 << _MANTISSA_BITS) - 1
_EXPONENT_BIAS = 127
_ROUNDING_OFFSET = 1.5 * 2**_MANTISSA_BITS  # adding it rounds a float to a whole number, which is left in the low bits
# Polynomials, with the highest power's coefficient first.
_EXP2_FIT = (0.2384289, 0.703448, 1.000443)  # 2 ** x from -0.5 to 0.5
_LOG2_FIT = (-0.08477, 0.32560, -0.67995, 1.43902, 0.0)  # log2(1 + x) from 0 to 1


class _Float8Type(types.Type):
    def __init__(self) -> None:
        super().__init__("Float8")


_float8 = _Float8Type()
register_model(_Float8Type)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _instruction(result: types.Type, emit: Callable[..., ir.Value], *kinds: types.Type) -> _Lowering:
    """An intrinsic that calls `emit(builder, *values)`. Floats fill all lanes, and arrays become pointers."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Iterable[ir.Value]) -> ir.Value:
        def operand(value: ir.Value, kind: types.Type) -> ir.Value:
            if isinstance(kind, types.Array):
                return context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Float):
                single = context.cast(builder, value, kind, types.float32)
                return _shuffle(builder, builder.insert_element(_FLOATS(ir.Undefined), single, _INT32(0)), [0] * LANES)
            return value

        return emit(builder, *map(operand, values, signature.args))

    return result(*kinds), generate


def _floats(value: float) -> ir.Constant:
    return _FLOATS([value] * LANES)


def _ints(value: int) -> ir.Constant:
    return _INTS([value] * LANES)


def _shuffle(builder: ir.IRBuilder, vector: ir.Value, lanes: Iterable[int]) -> ir.Value:
    picks = list(lanes)
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, len(picks))(picks))


def _load(builder: ir.IRBuilder, data: ir.Value, index: ir.Value, count: int = LANES) -> ir.Value:
    kind = ir.VectorType(ir.FloatType(), count)
    return builder.load(builder.bitcast(builder.gep(data, [index]), kind.as_pointer()), align=_FLOAT_ALIGNMENT)


def _store(builder: ir.IRBuilder, data: ir.Value, index: ir.Value, vector: ir.Value) -> None:
    address = builder.bitcast(builder.gep(data, [index]), vector.type.as_pointer())
    builder.store(vector, address, align=_FLOAT_ALIGNMENT)


@intrinsic
def load(_: object, array: types.Array, index: types.Integer) -> _Lowering:
    """Eight values from a contiguous float32 array, at a flat index and without a bounds check."""
    return _instruction(_float8, _load, array, types.intp)


@intrinsic
def store(_: object, array: types.Array, index: types.Integer, value: types.Type) -> _Lowering:
    return _instruction(types.none, _store, array, types.intp, value)


@intrinsic
def accumulate(_: object, array: types.Array, index: types.Integer, value: types.Type) -> _Lowering:
    """Adds to the eight values at a flat index."""

    def emit(builder: ir.IRBuilder, data: ir.Value, at: ir.Value, vector: ir.Value) -> None:
        _store(builder, data, at, builder.fadd(_load(builder, data, at), vector, flags=_FAST))

    return _instruction(types.none, emit, array, types.intp, value)


@intrinsic
def store_halves(
    _: object, array: types.Array, low: types.Integer, high: types.Integer, value: types.Type
) -> _Lowering:
    """Lanes 0 to 3 at one flat index, and 4 to 7 at another."""

    def emit(builder: ir.IRBuilder, data: ir.Value, low_at: ir.Value, high_at: ir.Value, vector: ir.Value) -> None:
        _store(builder, data, low_at, _shuffle(builder, vector, range(4)))
        _store(builder, data, high_at, _shuffle(builder, vector, range(4, 8)))

    return _instruction(types.none, emit, array, types.intp, types.intp, value)


@intrinsic
def prefetch(_: object, array: types.Array, index: types.Integer) -> _Lowering:
    """Starts loading the cache line at a flat index."""

    def emit(builder: ir.IRBuilder, data: ir.Value, at: ir.Value) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(builder.gep(data, [at]), cgutils.voidptr_t)
        builder.call(function, [address, *map(_INT32, _PREFETCH_HINTS)])

    return _instruction(types.none, emit, array, types.intp)


def _transposing_load(width: int) -> Any:
    @intrinsic
    def columns(_: object, array: types.Array, index: types.Integer) -> _Lowering:
        def emit(builder: ir.IRBuilder, data: ir.Value, at: ir.Value) -> ir.Value:
            rows = _load(builder, data, at, width * LANES)
            picks = [range(column, width * LANES, width) for column in range(width)]
            return cgutils.pack_array(builder, [_shuffle(builder, rows, lanes) for lanes in picks])

        return _instruction(types.UniTuple(_float8, width), emit, array, types.intp)

    return columns


# The columns of eight consecutive rows of that width, which start at a flat index.
columns3 = _transposing_load(3)
columns4 = _transposing_load(4)


@intrinsic
def broadcast(_: object, value: types.Float) -> _Lowering:
    return _instruction(_float8, lambda _, vector: vector, value)


@intrinsic
def ramp(_: object) -> _Lowering:
    """0, 1, ... 7."""
    return _instruction(_float8, lambda _: _FLOATS([float(lane) for lane in range(LANES)]))


@intrinsic
def where_less(_: object, a: types.Type, b: types.Type, then: types.Type, otherwise: types.Type) -> _Lowering:
    def emit(builder: ir.IRBuilder, x: ir.Value, y: ir.Value, if_less: ir.Value, if_not: ir.Value) -> ir.Value:
        return builder.select(builder.fcmp_ordered("<", x, y), if_less, if_not)

    return _instruction(_float8, emit, a, b, then, otherwise)


@intrinsic
def total(_: object, a: types.Type) -> _Lowering:
    """The sum of the lanes."""

    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        for distance in (4, 2, 1):
            x = builder.fadd(x, _shuffle(builder, x, (lane ^ distance for lane in range(LANES))))
        return builder.extract_element(x, _INT32(0))

    return _instruction(types.float32, emit, a)


@intrinsic
def upper_sum(_: object, a: types.Type) -> _Lowering:
    """The sum of lanes 4 to 7."""

    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        pairs = builder.fadd(x, _shuffle(builder, x, (lane ^ 2 for lane in range(LANES))))
        return builder.fadd(builder.extract_element(pairs, _INT32(4)), builder.extract_element(pairs, _INT32(5)))

    return _instruction(types.float32, emit, a)


@intrinsic
def all_less(_: object, a: types.Type, b: types.Type) -> _Lowering:
    """Whether no lane of a is at least that of b. So a NaN counts as less."""

    def emit(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
        return cgutils.is_null(builder, builder.bitcast(builder.fcmp_ordered(">=", x, y), ir.IntType(LANES)))

    return _instruction(types.boolean, emit, a, b)


def _polynomial(builder: ir.IRBuilder, x: ir.Value, coefficients: tuple[float, ...]) -> ir.Value:
    value = _floats(coefficients[0])
    for coefficient in coefficients[1:]:
        value = builder.fadd(builder.fmul(value, x, flags=_FAST), _floats(coefficient), flags=_FAST)
    return value


@intrinsic
def exp2(_: object, power: types.Type) -> _Lowering:
    """2 ** power to one part in 570, for powers from -125 to 126."""

    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        # The offset is taken off again as an integer, since fast-math would cancel it as a float.
        offset = _floats(_ROUNDING_OFFSET)
        rounded = builder.bitcast(builder.fadd(x, offset), _INTS)
        whole = builder.sub(rounded, builder.bitcast(offset, _INTS))
        value = _polynomial(builder, builder.fsub(x, builder.sitofp(whole, _FLOATS)), _EXP2_FIT)
        exponent = builder.shl(rounded, _ints(_MANTISSA_BITS))
        return builder.bitcast(builder.add(builder.bitcast(value, _INTS), exponent), _FLOATS)

    return _instruction(_float8, emit, power)


def _log2(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """To within 0.0002, for positive x. Zero gives -127."""
    bits = builder.bitcast(x, _INTS)
    exponent = builder.sub(builder.ashr(bits, _ints(_MANTISSA_BITS)), _ints(_EXPONENT_BIAS))
    mantissa = builder.or_(builder.and_(bits, _ints(_MANTISSA_MASK)), _ints(_EXPONENT_BIAS << _MANTISSA_BITS))
    fraction = builder.fsub(builder.bitcast(mantissa, _FLOATS), _floats(1.0))
    return builder.fadd(builder.sitofp(exponent, _FLOATS), _polynomial(builder, fraction, _LOG2_FIT))


def _sqrt(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    kind = ir.FunctionType(_FLOATS, [_FLOATS])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32"), [x])


def _define_unary(function: Callable[..., Any], emit: Callable[..., ir.Value]) -> None:
    apply = intrinsic(lambda _, a: _instruction(_float8, emit, a))
    define = overload(function, jit_options={"forceinline": True})
    define(lambda a: (lambda a: apply(a)) if a == _float8 else None)


def _define_binary(function: Callable[..., Any], emit: Callable[..., ir.Value]) -> None:
    apply = intrinsic(lambda _, a, b: _instruction(_float8, emit, a, b))
    define = overload(function, jit_options={"forceinline": True})
    define(lambda a, b: (lambda a, b: apply(a, b)) if _float8 in (a, b) else None)


_define_unary(math.sqrt, _sqrt)
_define_unary(math.log2, _log2)
_define_unary(operator.neg, lambda builder, a: builder.fneg(a))
_define_binary(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FAST))
_define_binary(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FAST))
_define_binary(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FAST))
_define_binary(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
# Both give their second argument where the first is NaN.
_define_binary(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define_binary(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
