"""A numba pipeline for functions that only compiled code calls. It leaves them as LLVM code, for a kernel to link in.

numba's own optimises each function and makes machine code of it, with all that it calls. In a kernel that is many
calls deep, that does the same work at every level. This relies on numba's internals, so its version is pinned.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numba.core.types.misc import unliteral


class _PartLibrary(JITCodeLibrary):  # type: ignore[misc]
    codegen = SimpleNamespace(set_env=lambda name, env: None)  # there is no machine code to give an environment to

    def _optimize_final_module(self) -> None:
        """The kernel does this."""

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _PartCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, func: Any) -> Any:
        self.state.library = _PartLibrary(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)


class Part(CPUDispatcher):  # type: ignore[misc]
    """A function that is compiled when a kernel first calls it. It has no reference counts."""

    def __init__(self, function: Any, forceinline: bool) -> None:
        options = {"nopython": True, "error_model": "numpy", "_nrt": False, "forceinline": forceinline}
        options |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=_PartCompiler)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Compile it once for each type of number, and not for each literal that it is given."""
        return super().get_call_template([unliteral(each) for each in args], kws)
