"""Code for other processors, judged from any machine without running it."""

import ctypes
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from udfkit import system
from udfkit.jit import linkers, llvm

LIBSYSTEM = """acosh asinh atan2 bzero cbrt cos erf exp exp2 expm1 fmod free frexp getentropy ldexp
localtime_r log log10 log1p malloc memcmp memcpy memmove memset nextafter pow remainder sin sinh
tan"""
"""Functions of ISO C and POSIX that macOS has."""
VECTOR_FORMS = {
    "a + b": r"add\s+v\d+\.2d",
    "a * b": r"smull\s+v\d+\.2d",
    "a // 7": r"umull\s+v\d+\.2d",
    "a * x": r"fmul\s+v\d+\.2d",
    "CASE WHEN a > b THEN a ELSE -1 END": r"cmg[et]\s+v\d+\.2d",
    "exp(x)": r"fmla\s+v\d+\.2d",
    "contains(s, 'abc')": r"cmeq\s+v\d+\.16b",
    "sha1(s)": r"sha1c\s",
    "sha256(s)": r"sha256h2\s",
}
not_from_windows = pytest.mark.skipif(system.IS_WINDOWS, reason="it would name Windows's functions")


def compiled_for(*arguments):
    script = Path(__file__).with_name("elsewhere.py")
    done = subprocess.run([sys.executable, script, *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), "it failed, or LLVM printed a remark"
    return json.loads(done.stdout)


@not_from_windows
def test_arm_has_vector_forms_and_llvm_says_nothing_about_sve():
    assembly = compiled_for("sve", *VECTOR_FORMS)["assembly"]
    assert not [text for text, form in VECTOR_FORMS.items() if not re.search(form, assembly[text])]


@not_from_windows
@pytest.mark.parametrize("name, register", [("haswell", "y"), ("skylake", "y"), ("icelake", "z")])
def test_each_x86_has_loops_as_wide_as_suits_it(name, register):
    forms = {"a + b": "vpaddq", "a * x": "vmulpd", "a // 7": "vpmul"}
    for text, assembly in compiled_for(name, *forms)["assembly"].items():
        assert re.search(rf"{forms[text]}.*%{register}mm", assembly), text


@not_from_windows
def test_apple_silicon_s_objects_need_only_cpython_and_libsystem():
    found = compiled_for("apple")
    assert found["formats"] == ["cffaedfe0c000001"], "not all are Mach-O for arm64"
    assert {"malloc", "PyErr_CheckSignals"} < set(found["undefined"])
    others = {
        name
        for name in found["undefined"]
        if not hasattr(ctypes.pythonapi, name) or "Py" not in name
    }
    assert others <= set(LIBSYSTEM.split())


@pytest.mark.parametrize("uses_jit_link", [False, True][: 1 + llvm.uses_jit_link()])
def test_each_linker_binds_imports_and_reports_a_missing_symbol(uses_jit_link, monkeypatch):
    monkeypatch.setattr(llvm, "uses_jit_link", lambda: uses_jit_link)
    monkeypatch.setattr(llvm, "target", llvm.new_target)
    ir = """
    declare double @cbrt(double)
    declare double @only.ours(double)
    define double @entry(double %x) {
      %root = call double @cbrt(double %x)
      %result = call double @only.ours(double %root)
      ret double %result
    }"""
    signature = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)
    with llvm.LOCK:
        code = llvm.object_code(llvm.optimize(ir, "entry"))
        address, kept = linkers.Linker().link(code, "entry", {"only.ours": system.c_symbol("exp2")})
        assert signature(address)(8.0) == 4.0
        kept.close()
        with pytest.raises(RuntimeError, match=r"not found|materialize"):
            linkers.Linker().link(code, "entry", {})
