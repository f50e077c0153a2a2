"""What a user reads after a common mistake."""

import re

import pytest
from support.interpreting import values

import udfkit as uk

COLUMNS = {"n": [1], "s": ["one"], "items": [[1]], "r": [{"a": 1}]}
MISTAKES = [
    ("sum(n)", "sum(...) needs a group of rows"),
    ("list(n ORDER BY n)", "list(n ORDER BY n) needs a group of rows"),
    ("MAX(n, 2)", 'Did you mean "greatest"?'),
    ("coalese(n, 1)", 'Did you mean "coalesce"?'),
    ("list_tranform(items, lambda x: x)", 'Did you mean "list_transform"'),
    ("upper(s, lambda x: x)", "upper takes no lambda"),
    ("n LIKE 'a%'", 'no "LIKE" takes (int64, string)'),
    ('s = "two words"', "text goes in single quotes"),
    ("r.b", 'no field "b" among a'),
    ("s::INTEGER", "the text is not an integer"),
    ("array_length(items, 2)", "only the first dimension"),
]


@pytest.mark.parametrize(("sql", "message"), MISTAKES)
def test_the_message_names_the_cause(sql, message):
    with pytest.raises(uk.Error, match=re.escape(message)):
        values(sql, COLUMNS)
