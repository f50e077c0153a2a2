"""udfkit as users get it, in fresh environments outside the checkout. `tox -e packaging`."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(*argv, cwd):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    env["UDFKIT_COMPILE"] = "eager"
    done = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, committed elsewhere, so that no leftover of a build gets in."""
    copy = tmp_path_factory.mktemp("repository")
    names = run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in names.splitlines():
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    author = "-c", "user.name=test", "-c", "user.email=test@example.org"
    for command in ["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Test"]:
        run("git", *command, cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", repository, cwd=folder)
    [built] = folder.glob("udfkit_arrow-*-py3-none-any.whl")
    return built


@pytest.fixture(scope="module", params=["wheel", "git"])
def scripts(request, repository, wheel, tmp_path_factory):
    """The `bin` of an environment with udfkit, what it requires, pandas and someone's pack."""
    home = tmp_path_factory.mktemp(request.param)
    source = wheel if request.param == "wheel" else f"git+{repository.as_uri()}"
    pack = shutil.copytree(Path(__file__).with_name("pack"), home / "pack")
    run(sys.executable, "-m", "venv", "--without-pip", "env", cwd=home)
    pip = sys.executable, "-m", "pip", "--python", home / "env/bin/python"
    run(*pip, "install", "--no-compile", source, pack, "pandas", cwd=home)
    return home / "env/bin"


def test_the_wheel_has_every_file_of_both_packages_and_no_other(repository, wheel):
    tracked = run("git", "ls-files", "udfkit", "functions", cwd=repository).splitlines()
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert held == {re.sub("^functions/", "udfkit_functions/", name) for name in tracked}


def test_udfkit_run(scripts, tmp_path):
    (tmp_path / "t.csv").write_text("n,word\n1,a\n2,b\n")
    query = "--select", "upper(word) AS w", "n * 2 AS m", "--where", "n > 1"
    assert run(scripts / "udfkit", "run", "t.csv", *query, cwd=tmp_path) == "w,m\nB,4\n"


def test_the_readme_s_first_example(scripts, tmp_path):
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    (tmp_path / "example.py").write_text(example[1])
    # A FallbackWarning would mean that the example ran, but not natively.
    printed = run(scripts / "python", "-W", "error::UserWarning", "example.py", cwd=tmp_path)
    assert printed == "['unknown', 'gold']\n"


def test_a_pack_is_found_through_the_entry_point(scripts, tmp_path):
    (tmp_path / "t.csv").write_text("word\nhi\n")
    query = "--select", "acme_shout(word) AS w"
    assert run(scripts / "udfkit", "run", "t.csv", *query, cwd=tmp_path) == "w\nHI!\n"
