"""Lists, tuples, dicts and sets, and the built-in functions that consume them."""
