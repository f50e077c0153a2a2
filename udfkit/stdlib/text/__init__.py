"""The operators and methods of `str` and `bytes`, and `unicodedata`."""
