"""Processor instructions that Numba does not offer by name."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANE_BITS = 5
LANES = 2**LANE_BITS


@intrinsic
def popcount(typing_context: Any, word: Any) -> Any:
    """The number of set bits in a 64-bit word."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(word), generate


def _extreme(instruction: str) -> Any:
    @intrinsic
    def extreme(typing_context: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            double = ir.DoubleType()
            kind = ir.FunctionType(double, [double, double])
            function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{instruction}.f64")
            return builder.call(function, arguments, fastmath=("nnan", "nsz"))

        return types.float64(types.float64, types.float64), generate

    return extreme


#: Of two floats, neither NaN. Only with that promise does the compiler vectorise a search for an extreme.
least, greatest = _extreme("minnum"), _extreme("maxnum")


@intrinsic
def increment_after(typing_context: Any, counters: Any, start: Any, lane: Any) -> Any:
    """`counters[start + lane + 1 : start + LANES] += 1`, as one vector operation."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        number = context.get_data_type(signature.args[0].dtype)
        vector, zeros = ir.VectorType(number, LANES), ir.VectorType(ir.IntType(32), LANES)(None)
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())
        first = builder.insert_element(vector(None), builder.trunc(arguments[2], number), ir.IntType(32)(0))
        later = builder.icmp_signed(
            ">", vector([number(k) for k in range(LANES)]), builder.shuffle_vector(first, first, zeros)
        )
        builder.store(
            builder.add(builder.load(address, align=1), builder.zext(later, vector)), address, align=1
        )

    return types.void(counters, types.int64, types.int64), generate


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start to fetch the cache line of a contiguous array's element, which is about to be written."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        int32, byte_pointer = ir.IntType(32), ir.IntType(8).as_pointer()
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        kind = ir.FunctionType(ir.VoidType(), [byte_pointer, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(builder.gep(data, [arguments[1]]), byte_pointer)
        builder.call(function, [address, int32(1), int32(3), int32(1)])

    return types.void(array, types.int64), generate
