"""What all compiled code stands on: intrinsics, the arena, integers, strings and lists.

Nothing here runs in CPython, but for the set-up of a task: `udfkit.lower` compiles it.
"""
