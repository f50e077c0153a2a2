"""`udfkit cache`: shows and clears the cache of compiled code."""

from argparse import Namespace

from udfkit.cli.terminal import count, note
from udfkit.jit.cache import clear, entries, folder, is_refused


def cache(arguments: Namespace) -> None:
    sizes = [size for _, size in entries()]
    held = f"{count(len(sizes), 'file')}, {sum(sizes) / 1e6:,.1f} MB"
    if arguments.action == "clear":
        clear()
        print(f"Removed {held} from {folder()}")
    else:
        print(f"{folder()}\n{held}")
    if is_refused():
        note(
            "this folder is not used, since another user owns it or can write to it.\n"
            "Make it private with `chmod go-w`, or name another in UDFKIT_CACHE_DIR."
        )
