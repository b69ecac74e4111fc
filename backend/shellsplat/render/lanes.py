"""Eight float32 values in one register, as a Numba type.

Most Gaussians are under eight pixels wide, too short for LLVM's loop vectoriser, so the blend spells its vectors out.
The IR is generic: LLVM turns it into AVX, SSE or NEON to suit the machine.
"""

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
def ramp(_: Any) -> Any:
    """0, 1, ... 7."""
    return _instruction(_lanes, lambda _: _FLOATS([float(lane) for lane in range(LANES)]))


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return _instruction(
        _lanes, lambda ir, a, b, c, d: ir.select(ir.fcmp_ordered("<", a, b), c, d), a, b, then, otherwise
    )


@intrinsic
def all_less(_: Any, a: Any, b: Any) -> Any:
    def emit(builder: Any, x: Any, y: Any) -> Any:
        return cgutils.is_null(builder, builder.bitcast(builder.fcmp_ordered(">=", x, y), ir.IntType(LANES)))

    return _instruction(types.boolean, emit, a, b)


@intrinsic
def exp2(_: Any, power: Any) -> Any:
    """2 ** power to one part in 5,000, for powers from -126 to 126."""

    def emit(builder: Any, x: Any) -> Any:
        # Adding 1.5 * 2**23 rounds to a whole number and leaves it in the low bits.
        magic = _FLOATS([12582912.0] * LANES)
        shifted = builder.fadd(x, magic)
        whole = builder.sub(builder.bitcast(shifted, _INTS), builder.bitcast(magic, _INTS))
        fraction = builder.fsub(x, builder.sitofp(whole, _FLOATS))
        value = _FLOATS([0.05517167] * LANES)
        for coefficient in (0.24261112, 0.69326099, 0.99992807):
            product = builder.fmul(value, fraction, flags=_FAST)
            value = builder.fadd(product, _FLOATS([coefficient] * LANES), flags=_FAST)
        exponent = builder.shl(whole, _INTS([23] * LANES))
        return builder.bitcast(builder.add(builder.bitcast(value, _INTS), exponent), _FLOATS)

    return _instruction(_lanes, emit, power)


def _define_operator(python: Callable[[Any, Any], Any], llvm: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _instruction(_lanes, lambda builder, x, y: getattr(builder, llvm)(x, y, flags=_FAST), a, b)

    def implementation(a: Any, b: Any) -> Any:
        return apply(a, b)

    @overload(python, jit_options={"forceinline": True})
    def choose(a: Any, b: Any) -> Any:
        return implementation if _lanes in (a, b) else None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
