"""Call a compiled `routine` from a kernel, by its address."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

DOUBLES = types.CPointer(types.float64)
WHOLE = types.intp


@intrinsic
def call_routine(_: Any, address: Any, arguments: Any) -> Any:
    """For a routine that returns a whole number. Of the tuple of `arguments`, arrays are passed as bare pointers."""
    kinds = [types.unliteral(kind) for kind in arguments]

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        passed = []
        for place, kind in enumerate(kinds):
            value = builder.extract_value(values[1], place)
            is_array = isinstance(kind, types.Array)
            passed.append(context.make_array(kind)(context, builder, value).data if is_array else value)
        routine = ir.FunctionType(values[0].type, [each.type for each in passed])
        return builder.call(builder.inttoptr(values[0], routine.as_pointer()), passed)

    return WHOLE(WHOLE, types.Tuple(kinds)), lower


@intrinsic
def skip(_: Any, pointer: Any, count: Any) -> Any:
    """A bare pointer, `count` elements further on."""
    return pointer(pointer, WHOLE), lambda _, builder, __, values: builder.gep(values[0], [values[1]])
