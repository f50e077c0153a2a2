"""The C library's elementary functions, bit for bit, in vector instructions.

Each is approximated as the sum of two floats, to about 60 bits. That is enough to tell what the C
library would return for most arguments (`rounding`), and it is called for the rest (`..libm`).
These modules are imported only when a machine first compiles one of the functions.
"""
