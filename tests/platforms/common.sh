# Sourced by each platform's script, whose arguments are BUILD CHECKOUT [ARGS...].
# Leaves ARGS in "$@", and the checkout importable, without installing it or writing to it.
set -eu
[ $# -ge 2 ] || { echo "usage: $0 BUILD CHECKOUT [python's arguments]" >&2; exit 2; }
mkdir -p "$1"
build=$(cd "$1" && pwd) checkout=$(cd "$2" && pwd)
shift 2
prefix=$build/env site=$build/site-packages
links=$build/checkout-$(echo "$checkout" | cksum | cut -d' ' -f1)
mkdir -p "$links"
[ -e "$links/udfkit" ] || ln -s "$checkout/udfkit" "$links/udfkit"
[ -e "$links/udfkit_functions" ] || ln -s "$checkout/functions" "$links/udfkit_functions"
# A .pth file reads this. PYTHONPATH would not do, since tests replace it for their children.
export CHECKOUT_AND_WHEELS="$links:$site" PYTHONPYCACHEPREFIX="$build/pyc" PYTHONNOUSERSITE=1
export UDFKIT_CACHE_DIR="${UDFKIT_CACHE_DIR:-$build/kernels}"
unset PYTHONDONTWRITEBYTECODE OPENBLAS_CORETYPE OPENBLAS_L2_SIZE

# once NAME COMMAND...: runs the command, unless it has already succeeded with these arguments.
once() {
    stamp=$build/.$1 && shift
    [ "$(cat "$stamp" 2>/dev/null)" = "$*" ] || { "$@" >&2; echo "$*" >"$stamp"; }
}

pth='import os, sys; sys.path += os.getenv("CHECKOUT_AND_WHEELS", "").split(os.pathsep)'

# conda_env PLATFORM PACKAGE...
conda_env() {
    platform=$1 && shift
    rm -rf "$prefix"
    CONDA_OVERRIDE_GLIBC=2.34 CONDA_OVERRIDE_WIN=10 micromamba create --quiet --yes --no-pyc \
        --root-prefix "${MAMBA_ROOT_PREFIX:-$build/mamba}" --prefix "$prefix" \
        --override-channels --channel conda-forge --platform "$platform" "$@"
    for folder in "$prefix"/lib/python3*/site-packages "$prefix/Lib/site-packages"; do
        [ ! -d "$folder" ] || echo "$pth" >"$folder/checkout.pth"
    done
}

# wheels PYTHON [pip's arguments]: udfkit's requirements and the tests', fetched by that Python's pip.
requirements="$(sed -n '/^install_requires/,/^$/s/^  *//p' "$checkout/setup.cfg")
    ${EXTRAS-duckdb>=2,<3 hypothesis ipython pandas pytest pytest-timeout scipy}"
wheels() {
    python=$1 && shift
    rm -rf "$site"
    "$python" -m pip install --quiet --no-warn-conflicts --no-compile --only-binary :all: \
        --target "$site" "$@"
}

# Unpacked, not installed: installing this package would register binfmt handlers.
unpack_qemu() {
    apt-get download qemu-user-static
    dpkg-deb --extract qemu-user-static_*.deb qemu
    rm qemu-user-static_*.deb
}

# emulated QEMU [qemu's arguments]: writes $emulated, which is also sys.executable, for children.
emulated=$prefix/bin/emulated-python
emulate() {
    printf '#!/bin/sh\nexec %s -0 "$0" "%s" "$@"\n' "$*" "$prefix/bin/python3" >"$emulated"
    chmod +x "$emulated"
}
