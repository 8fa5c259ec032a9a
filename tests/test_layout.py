"""What `lint-imports` cannot say by folder."""

import re
from pathlib import Path

import grimp

import fastes

PACKAGE = Path(fastes.__file__).parent


def test_no_module_with_a_kernel_imports_pandas():
    graph = grimp.build_graph("fastes", include_external_packages=True, cache_dir=None)
    compiled = re.compile(r"^@(kernel|subroutine|inlined|jitable)$", re.MULTILINE)
    files = [file for file in PACKAGE.rglob("*.py") if compiled.search(file.read_text("utf-8"))]
    modules = [".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts) for file in files]
    assert len(modules) > 20
    assert [module for module in modules if graph.chain_exists(module, "pandas")] == []
