"""`ast.literal_eval`, for the literals that are JSON in another spelling. Others are declined."""

import ast
import json
import re
from typing import Any

from udfkit.lower import decline, implements

_TOKEN = re.compile(r"""'[^'\\]*'|"[^"\\]*"|True|False|None|[-+.0-9eE,: ]+|[][{}]""")
_WORDS = {"True": "true", "False": "false", "None": "null"}
_DEEPEST = 100
"""CPython's parser has a limit of its own, at twice this."""


@implements(ast.literal_eval, fold=False)
def literal_eval(node_or_string: str) -> Any:
    tokens, depth = _TOKEN.findall(node_or_string), 0
    if sum(map(len, tokens)) != len(node_or_string):
        decline()
    for at, token in enumerate(tokens):
        depth += (token in "[{") - (token in "]}")
        if depth > _DEEPEST:
            decline()
        if token[0] == "'":
            tokens[at] = '"' + token[1:-1].replace('"', '\\"') + '"'
        elif token[0] in "TFN":
            tokens[at] = _WORDS[token]
    try:
        return json.loads("".join(tokens))
    except ValueError:
        decline()
