"""Compiled forms that load only when a function names their library: one module or package each.

See `udfkit.lower.libraries`. A package's `__init__` imports its own modules.
"""
