"""The hex parser needs a server, so test/fuzz cannot reach it. This mutates its input at random."""

import random

import pytest

PARSE_FUNCTION = """
CREATE FUNCTION parse_and_compare(input_text text, original anyelement) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    value original%TYPE;
BEGIN
    value := input_text;
    RETURN CASE WHEN value::bytea = original::bytea THEN 'the same' ELSE 'another value' END;
EXCEPTION WHEN invalid_text_representation THEN
    RETURN 'rejected';
END $$
"""
INSERTS = ["", " ", "\n", "\r\n", "\t", "\\", "\\x", "X", "0", "F", "00", "g", "é", "\x7f"]


def mutate_text(text, generator):
    for _ in range(generator.randint(1, 3)):
        start = generator.choice([0, 1, 2, len(text), generator.randint(0, len(text))])
        end = start + generator.choice([0, 0, 0, 1, 2, generator.randint(0, len(text))])
        text = text[:start] + generator.choice(INSERTS) + text[end:]
    return text


@pytest.mark.parametrize("built", ["bf_agg(1)", "cf_agg(1)"])
def test_text_gives_the_same_filter_or_an_error(db, built):
    db.execute(PARSE_FUNCTION)
    (text,) = db.execute(f"SELECT {built}").fetchone()
    generator = random.Random(1)
    outcomes = db.execute(
        f"SELECT DISTINCT parse_and_compare(input_text, (SELECT {built})) "
        "FROM unnest(%s::text[]) input_text",
        [[mutate_text(text, generator) for _ in range(5000)]]).fetchall()
    assert sorted(outcomes) == [("rejected",), ("the same",)]
