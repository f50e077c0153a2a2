"""Each package imports only those that it is allowed, with no circles among modules."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

import udfkit

ROOT = Path(__file__).parents[1]
BASE = ["version", "frozen", "errors", "limits", "system", "native", "stored"]
"""Any package may import these, and each of them those before it."""
COMPILER = ["jit", "lower", "lowlevel", "layouts"]
ALLOWED = {
    "jit": [],
    "lower": ["jit"],
    "lowlevel": ["jit", "lower"],
    "stdlib": ["jit", "lower", "lowlevel"],
    "layouts": ["jit", "lower", "lowlevel"],
    "registry": ["jit"],
    "expr": ["registry"],
    "optimize": ["expr", "registry", "layouts"],
    "codegen": ["expr", "registry", *COMPILER],
    "runtime": ["codegen", "optimize", "expr", "registry", *COMPILER],
    "adapters": ["runtime", "expr", "registry", "lower"],
    "rowwise": ["adapters", "runtime", "expr", "registry", "layouts", "lower"],
    "duckdb": ["adapters"],
    "verification": ["adapters", "runtime", "expr", "registry"],
    "gandiva": ["runtime", "expr", "registry", "udfkit_functions"],
    "__init__": ["rowwise", "verification", "adapters", "runtime", "expr", "registry"],
    "cli": ["__init__", "expr", "registry", "jit"],
    "__main__": ["cli"],
}
EXCEPTIONS = {
    **{
        f"udfkit.adapters.duckdb.{name}": ["codegen", *COMPILER]
        for name in ("callbacks", "native", "vectors")
    },
    "udfkit.registry.compiled": ["lower"],
    "udfkit.registry.lowered": ["lower"],
    "udfkit.registry.inference": ["lower", "layouts"],
    "udfkit.registry.pickling": ["lower"],
}


def name_of(path):
    name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    return name if name.startswith("udfkit") else f"udfkit_{name}"


MODULES = {name_of(p): p for top in ("udfkit", "functions") for p in (ROOT / top).rglob("*.py")}


def imports(path):
    """Every (module, name) that a file imports, inside its functions too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.module, alias.name) for alias in node.names)


IMPORTS = {module: list(imports(path)) for module, path in MODULES.items()}
GRAPH = {
    module: {f"{m}.{name}" if f"{m}.{name}" in MODULES else m for m, name in pairs} & MODULES.keys()
    for module, pairs in IMPORTS.items()
}


def package_of(module):
    top, *inner = module.split(".")
    return top if top != "udfkit" else inner[0] if inner else "__init__"


@pytest.mark.parametrize("package", [*BASE, *ALLOWED])
def test_a_package_imports_only_what_it_is_allowed(package):
    modules = [module for module in MODULES if package_of(module) == package]
    allowed = BASE[: BASE.index(package)] if package in BASE else BASE + ALLOWED[package]
    assert modules
    assert not [
        (module, other)
        for module in modules
        for other in GRAPH[module]
        if package_of(other) not in (package, *allowed, *EXCEPTIONS.get(module, ()))
    ]


def test_every_package_has_a_rule():
    assert set(map(package_of, MODULES)) == {*BASE, *ALLOWED, "udfkit_functions"}


def test_no_modules_import_in_a_circle():
    graph = {module: others - {module} for module, others in GRAPH.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(MODULES)


def test_only_the_bridge_imports_numba():
    users = {
        m for m, pairs in IMPORTS.items() for name, _ in pairs if name.split(".")[0] == "numba"
    }
    assert users == {"udfkit.jit.numba_bridge"}


def test_built_ins_use_public_names():
    public = {
        "udfkit": [None, *udfkit.__all__],
        "udfkit.native": udfkit.native.__all__,
        "udfkit.registry": udfkit.registry.__all__,
    }
    assert not [
        (module, other, name)
        for module, pairs in IMPORTS.items()
        for other, name in pairs
        if package_of(module) == "udfkit_functions" and other.split(".")[0] == "udfkit"
        if name not in public.get(other, ())
    ]


def test_one_module_asks_which_system_this_is():
    asks = re.compile(
        r"sys\.platform|os\.name|import platform|register_at_fork|CDLL\(None|get_host_cpu"
    )
    askers = {name for name, path in MODULES.items() if asks.search(path.read_text("utf-8"))}
    assert askers == {"udfkit.system"}
