"""Vectors of 64 bytes for numba. They are plain LLVM vectors, which it lowers to whatever the CPU has.

numba's cache does not watch this file: after changing it, delete this package's `__pycache__`.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic, models, register_model

LANES = 64
_BYTE, _INDEX, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(_BYTE, LANES)
_PAIRS = ir.VectorType(ir.IntType(16), 8)
_NUMBERS = ir.Constant(_VECTOR, list(range(LANES)))
_FULL = ir.Constant(_VECTOR, [255] * LANES)
# x86 has one instruction for the least of eight 16-bit numbers, which LLVM seldom chooses by itself.
_HAS_LEAST_OF_EIGHT = "+sse4.1" in (
    codegen.get_host_cpu_features() if (_stated := vars(config)["CPU_FEATURES"]) is None else _stated
)


class _Lanes(types.Type):
    pass


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_LANES = _Lanes("Lanes")


def _operation(result: Any = _LANES) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(builder, *values)` into a function for kernels. An array comes as its address."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            plain = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            return emit(builder, *plain)

        def typed(*kinds: Any) -> Any:
            return result(*(types.int64 if isinstance(k, types.Integer) else k for k in kinds)), generate

        # numba reads the number of arguments from the signature.
        by_count = (
            lambda _, a: typed(a),
            lambda _, a, b: typed(a, b),
            lambda _, a, b, c: typed(a, b, c),
            lambda _, a, b, c, d: typed(a, b, c, d),
        )
        return intrinsic(by_count[emit.__code__.co_argcount - 2])

    return decorate


def _call(builder: Any, name: str, *values: Any, result: Any = None) -> Any:
    kind = ir.FunctionType(values[0].type if result is None else result, [value.type for value in values])
    name = f"llvm.{name}.v{values[0].type.count}{values[0].type.element}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, len(order)), order))


def _splat(builder: Any, number: Any) -> Any:
    one = builder.insert_element(_FULL, builder.trunc(number, _BYTE), _INDEX(0))
    return _shuffle(builder, one, one, [0] * LANES)


def _address(builder: Any, array: Any, offset: Any) -> Any:
    return builder.bitcast(builder.gep(array, [offset]), _VECTOR.as_pointer())


@_operation()
def load(builder: Any, array: Any, offset: Any) -> Any:
    """The 64 bytes at a flat offset in a uint8 array. Nothing checks the bounds."""
    return builder.load(_address(builder, array, offset), align=1)


@_operation()
def load_shifted(builder: Any, array: Any, offset: Any, shift: Any, outside: Any) -> Any:
    """Lane i is lane i + shift of the vector at the offset, or `outside` past its ends. Reads 64 bytes around."""
    same, start = builder.load(_address(builder, array, offset), align=1), builder.block
    with builder.if_then(builder.icmp_signed("!=", shift, _WORD(0)), likely=False):
        shift = builder.select(builder.icmp_signed(">", shift, _WORD(LANES)), _WORD(LANES), shift)
        shift = builder.select(builder.icmp_signed("<", shift, _WORD(-LANES)), _WORD(-LANES), shift)
        inside = builder.icmp_unsigned(
            "<", builder.add(_NUMBERS, _splat(builder, shift)), _VECTOR([LANES] * LANES)
        )
        moved = builder.load(_address(builder, array, builder.add(offset, shift)), align=1)
        shifted, end = builder.select(inside, moved, outside), builder.block
    result = builder.phi(_VECTOR)
    result.add_incoming(same, start)
    result.add_incoming(shifted, end)
    return result


@_operation(types.int64)
def byte(builder: Any, array: Any, offset: Any) -> Any:
    """One byte at a flat offset, without the arithmetic that numba spends on negative indices."""
    return builder.zext(builder.load(builder.gep(array, [offset])), _WORD)


@_operation()
def store(builder: Any, array: Any, offset: Any, lanes: Any) -> Any:
    builder.store(lanes, _address(builder, array, offset), align=1)
    return lanes


@_operation()
def splat(builder: Any, number: Any) -> Any:
    return _splat(builder, number)


@_operation()
def counting_from(builder: Any, number: Any) -> Any:
    """number, number + 1 and so on, modulo 256."""
    return builder.add(_NUMBERS, _splat(builder, number))


@_operation()
def plus(builder: Any, a: Any, b: Any) -> Any:
    """Stops at 255."""
    return _call(builder, "uadd.sat", a, b)


@_operation()
def minus(builder: Any, a: Any, b: Any) -> Any:
    """Stops at 0."""
    return _call(builder, "usub.sat", a, b)


@_operation()
def lesser(builder: Any, a: Any, b: Any) -> Any:
    return _call(builder, "umin", a, b)


@_operation()
def distance(builder: Any, a: Any, b: Any) -> Any:
    return builder.sub(_call(builder, "umax", a, b), _call(builder, "umin", a, b))


@_operation()
def mean(builder: Any, a: Any, b: Any) -> Any:
    """Rounds up."""
    wide = ir.VectorType(ir.IntType(16), LANES)
    one = ir.Constant(wide, [1] * LANES)
    total = builder.add(builder.add(builder.zext(a, wide), builder.zext(b, wide)), one)
    return builder.trunc(builder.lshr(total, one), _VECTOR)


@_operation()
def differing_bits(builder: Any, a: Any, b: Any) -> Any:
    return _call(builder, "ctpop", builder.xor(a, b))


@_operation()
def where_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.icmp_unsigned("<", a, b), then, otherwise)


@_operation()
def lesser_neighbour(builder: Any, lanes: Any) -> Any:
    before = _shuffle(builder, _FULL, lanes, list(range(LANES - 1, 2 * LANES - 1)))
    after = _shuffle(builder, lanes, _FULL, list(range(1, LANES + 1)))
    return _call(builder, "umin", before, after)


@_operation()
def pushed_in(builder: Any, number: Any, lanes: Any) -> Any:
    """The number in lane 0, and all others one lane up."""
    return _shuffle(builder, _splat(builder, number), lanes, list(range(LANES - 1, 2 * LANES - 1)))


@_operation(types.int64)
def least(builder: Any, lanes: Any) -> Any:
    if not _HAS_LEAST_OF_EIGHT:
        return builder.zext(_call(builder, "vector.reduce.umin", lanes, result=_BYTE), _WORD)
    while (half := lanes.type.count // 2) >= 16:
        parts = (_shuffle(builder, lanes, lanes, list(range(start, start + half))) for start in (0, half))
        lanes = _call(builder, "umin", *parts)
    high = builder.lshr(builder.bitcast(lanes, _PAIRS), _PAIRS([8] * 8))
    pairs = builder.bitcast(_call(builder, "umin", lanes, builder.bitcast(high, lanes.type)), _PAIRS)
    kind = ir.FunctionType(_PAIRS, [_PAIRS])
    found = builder.call(
        cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.sse41.phminposuw"), [pairs]
    )
    return builder.zext(builder.extract_element(found, _INDEX(0)), _WORD)


@_operation(types.int64)
def last_lane_of(builder: Any, lanes: Any, number: Any) -> Any:
    """The last lane that holds a number, which must be there."""
    found = builder.bitcast(builder.icmp_unsigned("==", lanes, _splat(builder, number)), _WORD)
    return builder.sub(_WORD(LANES - 1), builder.ctlz(found, ir.IntType(1)(0)))
