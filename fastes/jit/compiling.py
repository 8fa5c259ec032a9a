"""Decorators that compile functions with numba.

A kernel is a compiled function that Python calls. The functions that a kernel calls take one of the other decorators,
which trade the speed of the code against the time that it takes to compile:

    @kernel       Called from Python. It releases the GIL, allocates nothing, and is cached on disk.
    @subroutine   Called from compiled code. Numba infers its types once for all its callers.
    @inlined      Copied into each caller, where constant arguments fold away. For inner loops, and single callers.
    @jitable      Like @inlined, but Python can call it too, on numbers or arrays.

`compile_cfunc` compiles a function on its own, for a kernel to call by address with `call_cfunc`.
"""

import contextlib
import gc
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import binding, ir
from numba import config, njit, types
from numba.core import event
from numba.core.ccallback import CFunc
from numba.core.compiler import Compiler
from numba.extending import intrinsic, register_jitable

from fastes.jit.caching import Cache, digest

if config.DISABLE_JIT:
    raise ValueError("fastes cannot run with NUMBA_DISABLE_JIT set, as its kernels have no Python form. Unset it.")

Function = TypeVar("Function", bound=Callable[..., Any])

# There is no fastmath: it removes NaN checks, and lets floats and lanes round differently. `lanes.fma` fuses instead.
# Kernels allocate nothing, so they need no reference counts (_nrt), whose atomic updates would stall the inner loops.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}

# The types in the signature of a `compile_cfunc`.
FLOAT_POINTER = types.CPointer(types.float64)
INT = types.intp

_OPERATOR_SIGNATURES: dict[Any, Any] = {}  # A memo of numba's type inference, by operator and argument types.


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, without the GIL. Pass inputs by position, and the arrays to be written by keyword.

    Inputs arrive as read-only, contiguous views whatever their origin, so each kernel is compiled only once.
    """
    compiled = njit(nogil=True, no_cfunc_wrapper=True, pipeline_class=_Compiler, **OPTIONS)(function)
    compiled._cache = Cache(function)

    def call(*inputs: Any, **outputs: Any) -> Any:
        arguments = [_read_only(each) if isinstance(each, np.ndarray) else each for each in inputs]
        if compiled.overloads:
            return compiled(*arguments, **outputs)
        with event.install_listener("numba:compile", _CompileNotice()):
            return compiled(*arguments, **outputs)

    return call


def subroutine(function: Function) -> Function:
    """Compile a function for kernels to call. It compiles sooner than an inlined one."""
    return cast(Function, _compile_helper(function))


def inlined(function: Function) -> Function:
    """Copy a function into its callers, where constant arguments, such as the kind of trend, fold away."""
    return cast(Function, _compile_helper(function, forceinline=True))


def jitable(function: Function) -> Function:
    """Let kernels inline a formula, and leave it callable from Python, on numbers or arrays."""
    register_jitable(pipeline_class=_Compiler, forceinline=True, **OPTIONS)(function)
    return function


def compile_cfunc(function: Callable[..., Any], signature: Any, variant: str) -> Any:
    """Compile a function now, for kernels to call by its `address`, which is valid while the result is kept.

    `variant` names its cache entry, so it must spell out every value that the function closes over.
    """
    function.__qualname__ = f"{function.__name__}{variant}"
    compiled: Any = CFunc(function, (signature.args, signature.return_type), {}, dict(OPTIONS), _Compiler)
    compiled._cache = Cache(function)
    with event.install_listener("numba:compile", _CompileNotice()):
        compiled.compile()
    return compiled


@intrinsic
def call_cfunc(_: Any, address: Any, arguments: Any) -> Any:
    """Call the function at `address`, which must return an integer. Arrays in `arguments` are passed as pointers."""
    argument_types = [types.unliteral(argument_type) for argument_type in arguments]

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        passed = []
        for position, argument_type in enumerate(argument_types):
            value = builder.extract_value(values[1], position)
            is_array = isinstance(argument_type, types.Array)
            passed.append(context.make_array(argument_type)(context, builder, value).data if is_array else value)
        function_type = ir.FunctionType(values[0].type, [each.type for each in passed])
        return builder.call(builder.inttoptr(values[0], function_type.as_pointer()), passed)

    return INT(INT, types.Tuple(argument_types)), lower


@intrinsic
def offset_pointer(_: Any, pointer: Any, count: Any) -> Any:
    """The pointer to the element `count` places further on."""
    return pointer(pointer, INT), lambda _, builder, __, values: builder.gep(values[0], [values[1]])


def _compile_helper(function: Callable[..., Any], **options: bool) -> Any:
    options |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    helper = njit(pipeline_class=_Compiler, **OPTIONS, **options)(function)
    # Left alone, numba compiles a helper again for each literal it is called with.
    resolve = helper.get_call_template
    helper.get_call_template = lambda arguments, named: resolve(tuple(map(types.unliteral, arguments)), named)
    return helper


def _read_only(array: np.ndarray) -> np.ndarray:
    view = np.ascontiguousarray(array).view()
    view.setflags(False)  # type: ignore[call-arg]  # By position, as `write=` takes longer to parse.
    return view


class _Compiler(Compiler):
    """Numba's compiler, without some work that leaves the machine code no better.

    Each saving takes 2 to 20% off the time of a first call.
    """

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        # Symbols are named after the function and its argument types, but numba names a record type by a count that
        # differs between processes. Two cached kernels could then share a symbol, and one would run the other's code.
        function.__qualname__ = f"{function.__qualname__.partition('@')[0]}@{digest(*self.state.args)}"
        library = self.state.library = self.state.targetctx.codegen().create_library(function.__qualname__)
        library.enable_object_caching()
        library._optimize_functions = lambda _: None  # Skipped: the passes over the whole module repeat it.
        if self.state.flags.no_cpython_wrapper and self.state.flags.no_cfunc_wrapper:
            library._optimize_final_module = lambda: None
            library._finalize_final_module = partial(_keep_for_linking, library)
        else:
            library._optimize_final_module = partial(_optimise_once, library)
        with _faster_typing(self.state.typingctx):
            return super().compile_extra(function)


def _optimise_once(library: Any) -> None:
    """Numba would run LLVM's passes twice, to prune reference counts, of which kernels have none."""
    passes, builder = library._codegen._module_pass_manager(opt=2)
    passes.run(library._final_module, builder)


def _keep_for_linking(library: Any) -> None:
    """Finish a helper with no machine code, since each kernel optimises and generates a copy of its own.

    Numba still looks for the variable that points to the helper's Python environment, so that alone is left.
    """
    library._finalized = True
    names = [each.name for each in library._get_module_for_linking().global_variables if "NumbaEnv" in each.name]
    library._final_module = binding.parse_assembly("\n".join(f'@"{name}" = common global ptr null' for name in names))
    type(library)._finalize_final_module(library)


@contextlib.contextmanager
def _faster_typing(typing: Any) -> Iterator[None]:
    """Pause the garbage collector, and infer the type of each use of an operator only once.

    This is safe across threads, because numba compiles under a global lock.
    """
    collecting, resolve = gc.isenabled(), typing.resolve_function_type

    def resolve_once(function: Any, arguments: Any, named: Any) -> Any:
        if getattr(getattr(function, "typing_key", function), "__module__", None) != "_operator":
            return resolve(function, arguments, named)
        if (key := (function, *arguments)) not in _OPERATOR_SIGNATURES:
            _OPERATOR_SIGNATURES[key] = resolve(function, arguments, named)
        return _OPERATOR_SIGNATURES[key]

    gc.disable()
    typing.resolve_function_type = resolve_once
    try:
        yield
    finally:
        typing.resolve_function_type = resolve
        if collecting:
            gc.enable()


class _CompileNotice(event.Listener):
    """Tells a user at a terminal, once, why the first call is slow."""

    def on_start(self, _: event.Event) -> None:
        _print_compile_notice()

    def on_end(self, _: event.Event) -> None:
        pass


@cache
def _print_compile_notice() -> None:
    if sys.stderr and sys.stderr.isatty():
        print("fastes: compiling for this processor. It takes some seconds, on first use only.", file=sys.stderr)
