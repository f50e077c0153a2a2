import subprocess
import sys

from udfkit import system

WITH_A_WRONG_TANGENT = """
import sys
from udfkit import cli
from udfkit.stdlib import floats

real = floats.c_function
floats.c_function = lambda name, arity: real("sinh" if name == "tan" else name, arity)
sys.exit(cli.main(["check"]))
"""


def test_check_passes_and_says_what_it_ran_on(udfkit):
    status, out, err = udfkit("check")
    assert (status, err) == (0, ""), out
    assert system.processor().name in out
    assert "llvmlite" in out
    assert out.count(" ok\n") == 12


def test_check_fails_when_the_c_library_differs_from_cpython_s():
    command = [sys.executable, "-c", WITH_A_WRONG_TANGENT]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert "FAILED: floats DIFFERS from CPython" in done.stdout
    assert "1 of 12 checks failed" in done.stderr
