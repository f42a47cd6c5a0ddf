"""docs/reference.md agrees with the catalog."""

import re

from cluster import REPO

REFERENCE = (REPO / "docs/reference.md").read_text()

# Of an aggregate's overloads, the longest.  Transition and support functions take `internal`.
USER_FUNCTIONS = """
    SELECT DISTINCT ON (proname) proname, proargnames[1:pronargs],
           proargtypes::regtype[]::text[], prorettype::regtype::text
    FROM pg_proc WHERE proname ~ '^[bc]f_' AND 'internal'::regtype <> ALL (proargtypes)
    ORDER BY proname, pronargs DESC"""


def parse_argument_types():
    pairs = re.findall(r"\| (`[`\w, ]+`) \| `([\w ]+)` (?=\|)", REFERENCE.split("\n## ")[0])
    return {name: type_name for names, type_name in pairs for name in re.findall(r"\w+", names)}


def parse_functions():
    argument_types = parse_argument_types()
    functions = {}
    for name, text, result_type in re.findall(r"\| `(\w+)\((.*?)\)` \| `(\S+)` \|", REFERENCE):
        arguments = [each.split() for each in re.sub(r"[][]", "", text).split(",")]
        functions[name] = (
            [words[0] for words in arguments],
            [words[1] if len(words) > 1 else argument_types[words[0]] for words in arguments],
            result_type)
    return functions


def test_every_function_is_listed_with_its_types(db):
    assert parse_functions() == {name: tuple(rest) for name, *rest in db.execute(USER_FUNCTIONS)}


def test_every_setting_is_listed(db):
    db.execute("LOAD 'bloomfilter'")
    settings = db.execute("SELECT name FROM pg_settings WHERE name LIKE 'bloomfilter.%'")
    assert set(re.findall(r"`(bloomfilter\.\w+)`", REFERENCE)) == {name for name, in settings}
