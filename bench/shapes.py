"""Expressions and bodies of any size. Each gives its columns, its outputs and the first value."""

import re

import udfkit as uk
from udfkit.lower import from_source


def case(size):
    branches = " ".join(f"WHEN a < {7 * n + 1} THEN {n * n % 101}" for n in range(size))
    return {"a": [8]}, {"r": f"CASE {branches} ELSE -1 END"}, 4 if size > 2 else -1


def computed_case(size):
    """No lookup table can stand in for these branches."""
    branches = " ".join(f"WHEN a < {7 * n + 1} THEN b + {n}" for n in range(size))
    return {"a": [1], "b": [5]}, {"r": f"CASE {branches} ELSE b END"}, 6


def in_list(size):
    return {"a": [1009]}, {"r": f"a IN ({', '.join(str(1009 * n) for n in range(size))})"}, True


def wide_sum(size):
    columns = {f"c{n}": [1] for n in range(size)}
    return columns, {"r": " + ".join(columns)}, size


def outputs(size):
    return {"a": [3], "b": [4]}, {f"r{n}": f"a * {n + 2} + b" for n in range(size)}, 10


def concat_ws(size):
    columns = {f"c{n}": [n] for n in range(size)}
    return columns, {"r": f"concat_ws(',', {', '.join(columns)})"}, each("#", size, ",")


def each(template, size, between=", "):
    """The template `size` times, with a number for its `#`."""
    return between.join(template.replace("#", str(n)) for n in range(size))


def body(statements, x="k1 w2", **names):
    """A function of `x` that gives text."""
    source = f"def f(x: {type(x).__name__}) -> str:\n{statements}".replace("\n", "\n    ")
    function = from_source(source, {"__name__": __name__, **names})
    return {"x": [x]}, {"r": uk.udf(function, strict=True)(uk.col("x"))}, function(x)


def dict_literal(size):
    items = each("#: 'v#'", size)
    return body(f"names = {{{items}}}\nreturn names.get(x, '')", x=1)


def list_literal(size):
    items = each("('k#', 'v#')", size)
    return body(f"pairs = [{items}]\nreturn next(v for k, v in pairs if k in x)")


def set_literal(size):
    items = each("'k#'", size)
    return body(f"known = {{{items}}}\nreturn ' '.join(w for w in x.split() if w in known)")


def computed_dict(size):
    items = each("'k#': x + #", size)
    return body(f"made = {{{items}}}\nmade['k0'] = 0\nreturn str(sum(made.values()))", x=1)


def in_tuple(size):
    return body(f"return str(x in ({each(repr('k#'), size)}))")


def patterns(size):
    rules = [(re.compile(rf"\bw{n}\d*\b"), f"rule {n}") for n in range(size)]
    loop = "for pattern, name in RULES:\n    if pattern.search(x):\n        return name\n"
    return body(loop + "return ''", RULES=rules)


def elif_chain(size):
    return body(each("if x.startswith('k#'):\n    return 'v#'\n", size, "el") + "return ''")


def match_cases(size):
    cases = each("    case 'k#':\n        name = 'v#'\n", size, "")
    return body(f"name = ''\nmatch x:\n{cases}return name")


def or_chain(size):
    return body(f"return str({each(repr('w#') + ' in x', size, ' or ')})")


def replacements(size):
    return body(each("x = x.replace('k#', 'v#')\n", size, "") + "return x")


def variables(size):
    assigned = each("n# = 0\nif x > #:\n    n# = x // (# + 1)\n", size, "")
    return body(f"{assigned}return str(sum([{each('n#', size)}]))", x=5)


# A shape's size, a small one that compiles its primitives beforehand, and its description.
SHAPES = {
    case: (2000, 17, "a CASE of {:,} constants"),
    computed_case: (2000, 3, "a CASE of {:,} computed branches"),
    in_list: (100_000, 12, "an IN of {:,} values"),
    wide_sum: (1000, 3, "a sum of {:,} columns"),
    outputs: (200, 1, "{:,} outputs"),
    concat_ws: (300, 3, "a `concat_ws` of {:,} columns"),
    dict_literal: (2500, 3, "a body with a dict of {:,} constants"),
    list_literal: (2500, 3, "a body with a list of {:,} constant pairs"),
    set_literal: (2500, 17, "a body with a set of {:,} constants"),
    computed_dict: (500, 17, "a body with a dict of {:,} computed values"),
    in_tuple: (2500, 17, "a body with an `in` of {:,} constants"),
    patterns: (750, 3, "a body with a loop over {:,} patterns"),
    elif_chain: (500, 3, "a body with {:,} `elif`s"),
    match_cases: (500, 3, "a body with a `match` of {:,} cases"),
    or_chain: (500, 3, "a body with {:,} `or`s"),
    replacements: (500, 3, "a body with {:,} calls of `replace`"),
    variables: (500, 3, "a body with {:,} variables and as many `if`s"),
}
