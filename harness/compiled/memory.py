"""Raw memory for kernels: pointers, records, and calls by address.

Calls by address let an optimizer's loop be compiled once, whichever model it later trains.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray


class Pointer(types.CPointer):
    """A C pointer that also allows `pointer + count`."""

    def __init__(self, dtype: Any) -> None:
        super().__init__(dtype)
        self.name = f"pointer to {dtype}"


register_model(Pointer)(models.PointerModel)
FLOATS, DOUBLES, INTEGERS = Pointer(types.float32), Pointer(types.float64), Pointer(types.int64)


@type_callable(operator.iadd)
@type_callable(operator.add)
def _type_advance(context: Any) -> Any:
    return lambda pointer, count: pointer if isinstance(pointer, Pointer) else None


@lower_builtin(operator.iadd, Pointer, types.Integer)
@lower_builtin(operator.add, Pointer, types.Integer)
def _advance(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.gep(args[0], [args[1]])


def _from_address(kind: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(kind))

    return emit


def _pointer_to(kind: Pointer) -> Any:
    return intrinsic(lambda typing, address: (kind(types.int64), _from_address(kind)))


floats, doubles, integers = map(_pointer_to, (FLOATS, DOUBLES, INTEGERS))


@intrinsic
def record(typing: Any, address: Any, dtype: Any) -> Any:
    """The structure at an address, with its fields as attributes."""
    return dtype.dtype(types.int64, dtype), _from_address(dtype.dtype)


@intrinsic
def start_of(typing: Any, array: Any) -> Any:
    """A pointer to the first element of a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.make_array(array)(context, builder, args[0]).data

    return (Pointer(array.dtype)(array), emit) if array.layout == "C" else None


@intrinsic
def address(typing: Any, pointer: Any) -> Any:
    """Where a pointer points: 0 for a null one."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ptrtoint(args[0], ir.IntType(64))

    return types.int64(pointer), emit


@intrinsic
def as_variables(typing: Any, values: Any) -> Any:
    """A tuple, typed as if it held no constants: numba compiles a routine anew for each one."""
    kind = types.unliteral(values)
    return kind(kind), lambda context, builder, signature, args: args[0]


@intrinsic
def prefetch(typing: Any, pointer: Any) -> Any:
    """Ask for the cache line at a pointer, without waiting for it. Any address is safe."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        arguments = [
            args[0],
            *map(ir.IntType(32), (0, 2, 1)),
        ]  # to read, for the second level, data
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in arguments])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), arguments
        )
        return context.get_dummy_value()

    return types.none(pointer), emit


def caller(signature: Any) -> Any:
    """Make `call(address, (arguments, ...))` for C functions with this signature."""

    def emit(context: Any, builder: Any, called_as: Any, args: Any) -> Any:
        values = [
            context.cast(builder, builder.extract_value(args[1], place), given, wanted)
            for place, (given, wanted) in enumerate(
                zip(called_as.args[1], signature.args, strict=True)
            )
        ]
        result = context.get_value_type(signature.return_type)
        kind = ir.FunctionType(result, [value.type for value in values])
        return builder.call(builder.inttoptr(args[0], kind.as_pointer()), values)

    return intrinsic(
        lambda typing, address, arguments: (signature.return_type(types.int64, arguments), emit)
    )


def structure(whole: str, real: str = "") -> np.dtype[Any]:
    """A record type from the names of its integer or address fields and its float fields."""
    fields = [(name, "i8") for name in whole.split()] + [(name, "f8") for name in real.split()]
    return np.dtype(fields, align=True)


class Struct:
    """A structure that compiled code reads at `address`. It keeps the arrays it points to alive."""

    def __init__(self, dtype: np.dtype[Any], **values: Any) -> None:
        self._values, self._memory = values, np.zeros(1, dtype)
        self.fields = self._memory[0]
        self.address = self._memory.ctypes.data
        for name, value in values.items():
            self.fields[name] = value.ctypes.data if isinstance(value, np.ndarray) else value


def aligned(size: int) -> NDArray[np.float32]:
    """Zeros that start on a cache line and may be read to the end of their last one."""
    spare = np.zeros(size + 32, np.float32)
    skip = -spare.ctypes.data % 64 // 4
    return spare[skip : skip + size]
