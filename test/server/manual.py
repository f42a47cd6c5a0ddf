"""Reads and runs the SQL examples of a Markdown page. docs/development.md gives the convention."""

import re
from dataclasses import dataclass, field

import psycopg

BLOCK = re.compile(r"(?:<!-- tested in (\S+) -->\s*)?^( *)```sql\n(.*?)^\2```", re.M | re.S)

# Anything inside which a semicolon does not end a statement, or else one character.
TOKEN = re.compile(r"""
      --[^\n]* | /\*.*?\*/ | "[^"]*" | \b[Ee]'(?:\\.|[^'])*' | '[^']*'
    | (\$\w*\$).*?\1 | \bBEGIN\ ATOMIC\b.*?\bEND\b | .
""", re.S | re.X)


@dataclass
class Example:
    statement: str
    expected_lines: list = field(default_factory=list)


def find_referenced_tests(page):
    """Returns the test files that the page names in "tested in" comments."""
    return [test for test, _, _ in BLOCK.findall(page.read_text()) if test]


def parse_examples(page):
    examples = []
    for tested_elsewhere, _, block in BLOCK.findall(page.read_text()):
        if tested_elsewhere:
            continue
        statement = ""
        for token in (match[0] for match in TOKEN.finditer(block)):
            if token.startswith("-->"):
                assert not statement.strip(), f"a result must follow a semicolon: {token}"
                examples[-1].expected_lines.append(token.removeprefix("-->").strip())
            elif token == ";":
                examples.append(Example(statement.strip()))
                statement = ""
            elif not token.startswith("--"):
                statement += token
        assert not statement.strip(), f"no semicolon after: {statement}"
    return examples


def format_result(cursor):
    """Returns one line for each row: the server's text, with booleans and NULL spelled out."""
    result = cursor.pgresult

    def format_value(row, column):
        value = result.get_value(row, column)
        if value is None:
            return "NULL"
        if result.ftype(column) == psycopg.postgres.types["bool"].oid:
            return "true" if value == b"t" else "false"
        return value.decode()

    return [" | ".join(format_value(row, column) for column in range(result.nfields)).strip()
            for row in range(result.ntuples)]


def check_example(db, example):
    try:
        lines = format_result(db.execute(example.statement))
    except psycopg.Error as error:
        if not example.expected_lines:
            raise
        lines = [f"ERROR: {error.diag.message_primary}"]
    if example.expected_lines:
        expected = re.sub(r"^ERROR: +", "ERROR: ", "\n".join(example.expected_lines))
        pattern = ".*".join(re.escape(part) for part in expected.split("..."))
        result = "\n".join(lines)
        assert re.fullmatch(pattern, result, re.S), (
            f"{example.statement}\nExpected:\n{expected}\nActual:\n{result}")


def run_page(cluster, page):
    """Runs a page in a fresh database, and returns how many results it checked."""
    examples = parse_examples(page)
    creates_extension = any(
        re.match(r"CREATE EXTENSION .*\bbloomfilter\b", example.statement) for example in examples)
    with cluster.connect(cluster.create_database(extension=not creates_extension)) as db:
        for example in examples:
            check_example(db, example)
    return sum(bool(example.expected_lines) for example in examples)
