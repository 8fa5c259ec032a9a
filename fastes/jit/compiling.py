"""How kernels are compiled.

Python calls a `kernel`. Its parts are `inlined`, `shared`, `merged` or `everywhere`, or a `routine` called by address.
"""

import contextlib
import gc
import sys
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeVar, cast

import numpy as np
from numba import config, njit, types
from numba.core import event
from numba.core.ccallback import CFunc
from numba.core.compiler import Compiler
from numba.extending import register_jitable

from fastes.jit.caching import Cache, digest

if config.DISABLE_JIT:
    raise ValueError("fastes cannot run with NUMBA_DISABLE_JIT set, as its kernels have no Python form. Unset it.")

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: it removes NaN checks, and lets floats and lanes round differently. `lanes.fma` fuses explicitly.
OPTIONS: dict[str, Any] = {"error_model": "numpy"}
# Kernels allocate nothing, so they need no reference counts, whose atomic updates would stall the inner loops.
OPTIONS["_nrt"] = False

_SIGNATURES: dict[Any, Any] = {}


class _Compiler(Compiler):
    """Numba's compiler, spared some work that leaves the machine code no better.

    Each saving takes 2 to 20% off a first call.
    """

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        # Symbols are named after the function and its argument types, but numba names a record type by a count that
        # differs between processes. Two cached kernels could then share a symbol, and one would run the other's part.
        function.__qualname__ = f"{function.__qualname__.partition('@')[0]}@{digest(*self.state.args)}"
        library = self.state.library = self.state.targetctx.codegen().create_library(function.__qualname__)
        library.enable_object_caching()
        library._optimize_functions = lambda _: None  # A first round, which the passes over the whole module repeat.
        with _hurried(self.state.typingctx):
            return super().compile_extra(function)


@contextlib.contextmanager
def _hurried(typing: Any) -> Iterator[None]:
    """Pause the garbage collector, and type each use of an operator once. Numba's lock keeps other compilers out."""
    collecting, resolve = gc.isenabled(), typing.resolve_function_type

    def remembering(function: Any, arguments: Any, named: Any) -> Any:
        if getattr(getattr(function, "typing_key", function), "__module__", None) != "_operator":
            return resolve(function, arguments, named)
        if (key := (function, *arguments)) not in _SIGNATURES:
            _SIGNATURES[key] = resolve(function, arguments, named)
        return _SIGNATURES[key]

    gc.disable()
    typing.resolve_function_type = remembering
    try:
        yield
    finally:
        typing.resolve_function_type = resolve
        if collecting:
            gc.enable()


def inlined(function: Function) -> Function:
    """A part that is copied into its callers, where constant arguments, such as the model's form, fold away."""
    return cast(Function, _part(function, forceinline=True))


def shared(function: Function) -> Function:
    """A part that kernels call: quicker to compile than an inlined one."""
    return cast(Function, _part(function))


def everywhere(function: Function) -> Function:
    """A formula that kernels inline, and that Python can also call, on numbers or arrays."""
    register_jitable(pipeline_class=_Compiler, forceinline=True, **OPTIONS)(function)
    return function


def merged(function: Function) -> Function:
    """A part with one caller, compiled as a piece of it: each level of calls compiles all below it again."""
    return cast(Function, njit(inline="always")(function))


def _part(function: Callable[..., Any], **options: bool) -> Any:
    options |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    part = njit(pipeline_class=_Compiler, **OPTIONS, **options)(function)
    # Left alone, numba compiles a part again for each literal it is called with.
    resolve = part.get_call_template
    part.get_call_template = lambda arguments, named: resolve(tuple(map(types.unliteral, arguments)), named)
    return part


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
        with event.install_listener("numba:compile", _Notice()):
            return compiled(*arguments, **outputs)

    return call


def routine(function: Callable[..., Any], signature: Any, variant: str) -> Any:
    """Compile a part now, for kernels to call by its `address`. That is valid for as long as the result is kept.

    `variant` names its cache entry, so it must spell out every value that the function closes over.
    """
    function.__qualname__ = f"{function.__name__}{variant}"
    compiled: Any = CFunc(function, (signature.args, signature.return_type), {}, dict(OPTIONS), _Compiler)
    compiled._cache = Cache(function)
    with event.install_listener("numba:compile", _Notice()):
        compiled.compile()
    return compiled


def _read_only(array: np.ndarray) -> np.ndarray:
    view = np.ascontiguousarray(array).view()
    view.setflags(False)  # type: ignore[call-arg]  # By position, as `write=` takes longer to parse.
    return view


class _Notice(event.Listener):
    def on_start(self, _: event.Event) -> None:
        _explain_the_wait()

    def on_end(self, _: event.Event) -> None:
        pass


@cache
def _explain_the_wait() -> None:
    if sys.stderr and sys.stderr.isatty():
        print("fastes: compiling for this processor. It takes some seconds, on first use only.", file=sys.stderr)
