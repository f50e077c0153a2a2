"""Random JSON texts, well formed and damaged."""

import json

_CHARACTERS = 'aab "\\/\n\x01\x7fé\u2028😀'
_NUMBERS = "0 -0 7 -12 123456789012345678 1.5 -0.0 0.10 1e2 2E-7 1.25e+30 1e400 NaN -Infinity"
_DAMAGE = [*'"\\,:[]{} \n\x00-+.e019utné', "\\u", "\\ud800", "null", "Inf", "nan"]


def _string(rng):
    text = "".join(rng.choices(_CHARACTERS, k=rng.choice([0, 1, 1, 2, 5])))
    text += "x" * rng.choice([0, 0, 0, 0, 29, 31, 32, 70]) + rng.choice(["", "", "", "\t"])
    return json.dumps(text, ensure_ascii=rng.random() < 0.5)


def document(rng, depth=3):
    def spaced(text):
        return rng.choice(["", "", " ", "\n\t\r "]) + text + rng.choice(["", "", "", " "])

    kind, count = rng.randrange(7 if depth else 4), range(rng.randrange(4))
    if kind < 4:
        scalars = ["null", "true", "false"], _NUMBERS.split(), [repr(rng.random())], [_string(rng)]
        return spaced(rng.choice(scalars[kind]))
    if kind == 4:
        return spaced(f"[{','.join(document(rng, depth - 1) for _ in count) or spaced('')}]")
    keys = (rng.choice(['"a"', '"b"', _string(rng)]) for _ in count)
    return spaced(f"{{{','.join(f'{spaced(key)}:{document(rng, depth - 1)}' for key in keys)}}}")


def damaged(rng, text):
    """With a character or two added, dropped or replaced, or cut short."""
    at = rng.randrange(len(text))
    rest = text[at + rng.randrange(2) :] if rng.random() < 0.9 else ""
    return text[:at] + rng.choice(["", rng.choice(_DAMAGE)]) + rest
