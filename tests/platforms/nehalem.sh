#!/bin/sh
# Usage: nehalem.sh BUILD CHECKOUT [python's arguments]. x86-64 with no AVX, FMA or BMI, under qemu-user.
# Needs micromamba and Debian's package lists. BUILD may be that of conda.sh.
. "$(dirname "$0")/common.sh"
(cd "$build" && once qemu unpack_qemu)
"$(dirname "$0")/conda.sh" "$build" "$checkout" -c pass
export QEMU_CPU="${QEMU_CPU:-Nehalem}"
once launcher emulate "'$build/qemu/usr/bin/qemu-x86_64-static'"
exec "$emulated" "$@"
