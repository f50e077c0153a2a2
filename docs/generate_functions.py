"""Writes functions.md from the built-ins' definitions: `python docs/generate_functions.py`."""

import sys
from collections import defaultdict
from pathlib import Path

import udfkit as uk

PAGE = Path(__file__).with_name("functions.md")
INTRODUCTION = """\
# Built-in functions

<!-- Written by `python docs/generate_functions.py`. Edit the definitions, not this page. -->

Each follows DuckDB 2, but for the [deliberate differences](differences.md). Call one in SQL text,
or as `uk.fn.name(...)`. In the examples, a name is called on Python values, and `sql(text)` is the
value of an SQL expression. A null argument gives null, unless its parameter has `| None`.

These are part of [the syntax](expressions.md), so they have no entry here: `coalesce`, `if`,
`ifnull`, `nullif`, `try`, and the functions that take a lambda: `list_transform`
(`array_transform`, `list_apply`, `array_apply`, `apply`), `list_filter` (`array_filter`, `filter`)
and `list_reduce` (`array_reduce`, `reduce`).
"""


def families():
    """For each module, the definitions of each name."""
    found = defaultdict(lambda: defaultdict(list))
    functions = uk.registry.functions(builtin=True).values()
    for definition in dict.fromkeys(d for f in functions for d in f.definitions if d.builtin):
        found[definition.module][definition.name].append(definition)
    return dict(sorted(found.items()))


def title_of(module):
    return module.partition(".")[2].replace("_", " ").replace(".", ": ").capitalize()


def entry(name, definitions):
    signatures = "\n".join(dict.fromkeys(d.describe() for d in definitions))
    yield f"### `{name}`"
    yield f"```text\n{signatures}\n```"
    if aliases := sorted({alias for d in definitions for alias in d.aliases}):
        yield f"Also {', '.join(f'`{alias}`' for alias in aliases)}."
    for doc in dict.fromkeys(d.doc for d in definitions):
        description, prompt, examples = doc.partition(">>>")
        if description.strip():
            yield description.strip()
        if prompt:
            yield f"```pycon\n{prompt}{examples}\n```"


def page():
    found, rows, sections = families(), ["| Family | Functions |", "|---|---|"], []
    for module, functions in found.items():
        title = title_of(module)
        names = " ".join(f"`{name}`" for name in sorted(functions)).replace("|", "\\|")
        rows.append(f"| [{title}](#{title.lower().replace(':', '').replace(' ', '-')}) | {names} |")
        sections += [f"## {title}", sys.modules[module].__doc__.partition("\n")[0]]
        for name in sorted(functions):
            sections += entry(name, functions[name])
    return "\n\n".join([INTRODUCTION.strip(), "\n".join(rows), *sections]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
