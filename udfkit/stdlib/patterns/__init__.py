"""Python's `re` for constant patterns: each becomes a backtracking matcher of its own.

`syntax` reads a pattern, `matcher` writes its code from the pieces in `steps`, and `matches` and
`operations` are the module's interface.
"""
