"""Eight float32 values in one register, as a Numba type.

LLVM's loop vectoriser copes neither with Gaussians under eight pixels wide nor with rows of a table, so the rasteriser
spells its vectors out. Arithmetic, `min`, `max`, `math.sqrt` and `math.log2` take lanes as they take floats, and so do
the functions of `vectors`. The IR is generic: LLVM turns it into AVX, SSE or NEON to suit the machine.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 8
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(ir.IntType(32), LANES)
_FAST = ("contract",)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_lanes = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _instruction(result: types.Type, emit: Callable[..., Any], *kinds: types.Type) -> tuple[Any, Any]:
    """An intrinsic that calls `emit(builder, *values)`. Floats fill all lanes, and arrays become pointers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def operand(value: Any, kind: types.Type) -> Any:
            if isinstance(kind, types.Array):
                return context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Float):
                single = context.cast(builder, value, kind, types.float32)
                first = builder.insert_element(_FLOATS(ir.Undefined), single, ir.IntType(32)(0))
                return builder.shuffle_vector(first, first, _INTS([0] * LANES))
            return value

        return emit(builder, *map(operand, values, signature.args))

    return result(*kinds), generate


def _address(builder: Any, data: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(data, [index]), _FLOATS.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Eight values from a flat float32 array, without a bounds check."""
    return _instruction(_lanes, lambda b, data, i: b.load(_address(b, data, i), align=4), array, types.intp)


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(builder: Any, data: Any, i: Any, values: Any) -> None:
        builder.store(values, _address(builder, data, i), align=4)

    return _instruction(types.none, emit, array, types.intp, value)


@intrinsic
def store_halves(_: Any, array: Any, first: Any, second: Any, value: Any) -> Any:
    """Lanes 0 to 3 at one flat index, and 4 to 7 at another."""

    def emit(builder: Any, data: Any, i: Any, j: Any, values: Any) -> None:
        for index, lanes in ((i, [0, 1, 2, 3]), (j, [4, 5, 6, 7])):
            half = builder.shuffle_vector(values, values, ir.VectorType(ir.IntType(32), 4)(lanes))
            builder.store(half, builder.bitcast(builder.gep(data, [index]), half.type.as_pointer()), align=4)

    return _instruction(types.none, emit, array, types.intp, types.intp, value)


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Starts loading the cache line at a flat index."""

    def emit(builder: Any, data: Any, i: Any) -> None:
        address, word = builder.bitcast(builder.gep(data, [i]), cgutils.voidptr_t), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, *map(word, (0, 3, 1))]
        )

    return _instruction(types.none, emit, array, types.intp)


def _columns(width: int) -> Any:
    @intrinsic
    def columns(_: Any, array: Any, index: Any) -> Any:
        def emit(builder: Any, data: Any, i: Any) -> Any:
            block = ir.VectorType(ir.FloatType(), width * LANES)
            rows = builder.load(builder.bitcast(builder.gep(data, [i]), block.as_pointer()), align=4)
            picks = (_INTS(list(range(column, width * LANES, width))) for column in range(width))
            return cgutils.pack_array(builder, [builder.shuffle_vector(rows, rows, pick) for pick in picks])

        return _instruction(types.UniTuple(_lanes, width), emit, array, types.intp)

    return columns


# The columns of eight consecutive rows of that width, which start at a flat index.
columns3, columns4 = _columns(3), _columns(4)


@intrinsic
def ramp(_: Any) -> Any:
    """0, 1, ... 7."""
    return _instruction(_lanes, lambda _: _FLOATS([float(lane) for lane in range(LANES)]))


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return _instruction(
        _lanes, lambda ir, a, b, c, d: ir.select(ir.fcmp_ordered("<", a, b), c, d), a, b, then, otherwise
    )


@intrinsic
def total(_: Any, a: Any) -> Any:
    """The sum of the lanes."""

    def emit(builder: Any, x: Any) -> Any:
        for distance in (4, 2, 1):
            x = builder.fadd(x, builder.shuffle_vector(x, x, _INTS([lane ^ distance for lane in range(LANES)])))
        return builder.extract_element(x, ir.IntType(32)(0))

    return _instruction(types.float32, emit, a)


@intrinsic
def upper_sum(_: Any, a: Any) -> Any:
    """Of lanes 4 to 7."""

    def emit(builder: Any, x: Any) -> Any:
        pairs = builder.fadd(x, builder.shuffle_vector(x, x, _INTS([2, 3, 0, 1, 6, 7, 4, 5])))
        return builder.fadd(*(builder.extract_element(pairs, ir.IntType(32)(lane)) for lane in (4, 5)))

    return _instruction(types.float32, emit, a)


@intrinsic
def all_less(_: Any, a: Any, b: Any) -> Any:
    def emit(builder: Any, x: Any, y: Any) -> Any:
        return cgutils.is_null(builder, builder.bitcast(builder.fcmp_ordered(">=", x, y), ir.IntType(LANES)))

    return _instruction(types.boolean, emit, a, b)


def _polynomial(builder: Any, x: Any, coefficients: tuple[float, ...]) -> Any:
    """The highest power's coefficient comes first."""
    value = _FLOATS([coefficients[0]] * LANES)
    for coefficient in coefficients[1:]:
        value = builder.fadd(builder.fmul(value, x, flags=_FAST), _FLOATS([coefficient] * LANES), flags=_FAST)
    return value


@intrinsic
def exp2(_: Any, power: Any) -> Any:
    """2 ** power to one part in 580, for powers from -126 to 126."""

    def emit(builder: Any, x: Any) -> Any:
        # Adding 1.5 * 2**23 rounds to a whole number and leaves it in the low bits. It is taken off again as
        # an integer, since fast-math would cancel it as a float.
        magic = _FLOATS([12582912.0] * LANES)
        shifted = builder.fadd(x, magic)
        whole = builder.sub(builder.bitcast(shifted, _INTS), builder.bitcast(magic, _INTS))
        value = _polynomial(builder, builder.fsub(x, builder.sitofp(whole, _FLOATS)), (0.2384289, 0.703448, 1.000443))
        exponent = builder.shl(builder.bitcast(shifted, _INTS), _INTS([23] * LANES))
        return builder.bitcast(builder.add(builder.bitcast(value, _INTS), exponent), _FLOATS)

    return _instruction(_lanes, emit, power)


def _log2(builder: Any, x: Any) -> Any:
    """To within 0.0002, for positive x. Zero gives -127."""
    bits = builder.bitcast(x, _INTS)
    whole = builder.sitofp(builder.sub(builder.ashr(bits, _INTS([23] * LANES)), _INTS([127] * LANES)), _FLOATS)
    mantissa = builder.or_(builder.and_(bits, _INTS([0x7FFFFF] * LANES)), _INTS([0x3F800000] * LANES))
    fraction = builder.fsub(builder.bitcast(mantissa, _FLOATS), _FLOATS([1.0] * LANES))
    terms = _polynomial(builder, fraction, (-0.08477, 0.32560, -0.67995, 1.43902, 0.0))
    return builder.fadd(whole, terms)


def _sqrt(builder: Any, x: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32"), [x])


def _define_unary(python: Callable[[Any], Any], emit: Callable[..., Any]) -> None:
    apply = intrinsic(lambda _, a: _instruction(_lanes, emit, a))
    overload(python, jit_options={"forceinline": True})(lambda a: (lambda a: apply(a)) if a == _lanes else None)


def _define_binary(python: Callable[..., Any], emit: Callable[..., Any]) -> None:
    apply = intrinsic(lambda _, a, b: _instruction(_lanes, emit, a, b))
    choose = lambda a, b: (lambda a, b: apply(a, b)) if _lanes in (a, b) else None  # noqa: E731
    overload(python, jit_options={"forceinline": True})(choose)


_define_unary(math.sqrt, _sqrt)
_define_unary(math.log2, _log2)
_define_unary(operator.neg, lambda ir, a: ir.fneg(a))
_define_binary(operator.add, lambda ir, a, b: ir.fadd(a, b, flags=_FAST))
_define_binary(operator.sub, lambda ir, a, b: ir.fsub(a, b, flags=_FAST))
_define_binary(operator.mul, lambda ir, a, b: ir.fmul(a, b, flags=_FAST))
_define_binary(operator.truediv, lambda ir, a, b: ir.fdiv(a, b))
# Both give their second argument where the first is NaN.
_define_binary(min, lambda ir, a, b: ir.select(ir.fcmp_ordered("<", a, b), a, b))
_define_binary(max, lambda ir, a, b: ir.select(ir.fcmp_ordered(">", a, b), a, b))
