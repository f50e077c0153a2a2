"""Usage: elsewhere.py PROCESSOR [EXPRESSION...]. Compiles for a processor that is not here.

Nothing is linked or run. It prints, as JSON, the units' undefined symbols and the assembly
of each expression. With no expression, it compiles what `udfkit check` runs, and the driver.
"""

import importlib
import json
import runpy
import sys
import types

import pyarrow as pa
from llvmlite import binding

import udfkit as uk
from udfkit import system

X86, AVX2 = "x86_64-unknown-linux-gnu", "+avx2,+fma,+bmi2"
AVX512 = f"{AVX2},+avx512f,+avx512dq"
PROCESSORS = {
    "apple": system.Processor("arm64-apple-darwin23.0.0", "apple-m1", ""),
    "sve": system.Processor("aarch64-unknown-linux-gnu", "neoverse-v1", "+neon,+sha2,+sve"),
    "haswell": system.Processor(X86, "haswell", AVX2),
    "skylake": system.Processor(X86, "skylake-avx512", AVX512),
    "icelake": system.Processor(X86, "icelake-server", f"{AVX512},+avx512vbmi2"),
}
KINDS = {"a": pa.int64(), "b": pa.int64(), "x": pa.float64(), "s": pa.string(), "d": pa.date32()}

system.processor = lambda: PROCESSORS[sys.argv[1]]  # The compiler's modules ask as they load.
linkers, worker = map(importlib.import_module, ["udfkit.jit.linkers", "udfkit.runtime.worker"])
undefined, formats, loaded = set(), set(), []


def record(linker, code, entry, imports):
    undefined.update(set(linkers.undefined_symbols(code)) - set(imports))
    formats.add(code[:8].hex())
    loaded.append(entry)
    return 1, types.SimpleNamespace(close=lambda: None)


def assembly_of(unit):
    """With that of the routines that it calls."""
    return unit.assembly + "".join(map(assembly_of, unit._imports.values()))


def plans_of_the_check():
    samples = runpy.run_module("udfkit.cli.samples", run_name="samples")
    for body, values in samples["FUNCTIONS"].items():
        call = uk.udf(body, strict=True)(uk.col("v"))
        yield uk.compile(pa.table({"v": values}).schema, {"r": call})
    schema = pa.Table.from_pylist([samples["ROW"]]).schema
    yield uk.compile(schema, {text: text for text in samples["SQL"]}, where="x > 0")


binding.initialize_all_targets()
binding.initialize_all_asmprinters()
linkers.Linker.link = record
if sys.argv[1] == "apple":
    system.glibc_behind = lambda name: ()

plans = {text: uk.compile(pa.schema(KINDS), {"r": text}) for text in sys.argv[2:]}
if not plans:
    assert all(plan._units for plan in plans_of_the_check())
    worker.compiled(worker.parcels.drive_parcel), worker.compiled(worker.parcels.release)
assembly = {text: "".join(map(assembly_of, plan._units)) for text, plan in plans.items()}
found = {"undefined": sorted(undefined), "formats": sorted(formats), "units": loaded}
json.dump({**found, "assembly": assembly}, sys.stdout)
