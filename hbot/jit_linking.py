"""Compiling a kernel and all its callees as one program.

numba optimizes every function together with all its callees and generates its machine code, so the time grows
with the depth of the call graph. Here both happen once, in the entry point that links the functions.
"""

from typing import Any

from llvmlite import binding as llvm
from numba.core import codegen, compiler


class LinkOnlyCompiler(compiler.Compiler):
    """A `pipeline_class` for `numba.extending.register_jitable`."""

    def __init__(self, typing_context: Any, target_context: Any, library: Any, *arguments: Any) -> None:
        library = _LinkOnlyLibrary(target_context.codegen(), "link_only")
        super().__init__(typing_context, target_context, library, *arguments)


class KernelCompiler(compiler.Compiler):
    """A `pipeline_class` for an entry point."""

    def __init__(self, typing_context: Any, target_context: Any, library: Any, *arguments: Any) -> None:
        library = _KernelLibrary(target_context.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(typing_context, target_context, library, *arguments)


class _KernelLibrary(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """With internal linkage, LLVM removes the callees' error codes and inlines those with one caller."""
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr and function.name.startswith("_ZN"):
                function.linkage = llvm.Linkage.internal
        super()._optimize_final_module()


class _LinkOnlyLibrary(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> Any:
        return self

    def set_env(self, name: str, environment: Any) -> None:
        """Only a function that uses Python objects needs its environment."""
