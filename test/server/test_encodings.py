"""A filter gives the same answers in a database of any encoding or locale, or an error."""

import pytest
from psycopg import errors

# In UTF-8 and in the other encoding, these differ in length or order, and so do jsonb's keys.
WORDS = {"LATIN1": ["é", "zz", "crème", "ß", "Ångström"],
         "EUC_JP": ["日本", "abcde", "亜", "一", "ｶﾅ", "é"]}

KEYS = [
    "word", "word::char(12)", "word::name", "ARRAY[word, NULL]", "(length(word), word)",
    "to_jsonb(word)", "(SELECT jsonb_object_agg(w.word, words.word) FROM words w)",
    "word::étiquette", "ARRAY[word::étiquette]", "(1, word::étiquette)", "words",
]


def fetch_value(db, query, *parameters):
    return db.execute(query, parameters or None).fetchone()[0]


def open_database(server, encoding, locale="C"):
    return server.connect(server.create_database(f"ENCODING '{encoding}' LOCALE '{locale}'"))


@pytest.mark.parametrize("encoding", WORDS)
def test_a_filter_moves_between_encodings(server, db, encoding):
    labels = ", ".join(f"'{word}'" for word in WORDS[encoding])
    with open_database(server, encoding) as other:
        for connection in (db, other):
            connection.execute(f"""CREATE TYPE étiquette AS ENUM ({labels});
                CREATE TABLE words AS SELECT word, n % 2 = 1 AS is_added
                FROM unnest(ARRAY[{labels}]) WITH ORDINALITY AS listed (word, n)""")
        for key in KEYS:
            for build, kind in [("bf_agg", "bloomfilter"), ("cf_agg", "cuckoofilter")]:
                query = f"SELECT {build}(key) FROM (SELECT {key} AS key, is_added FROM words) keys"
                built = fetch_value(db, f"{query} WHERE is_added")
                probe = f"SELECT bool_and(%s::{kind} @> ({key}) = is_added) FROM words"
                assert fetch_value(other, probe, built), key
                assert fetch_value(other, f"{query} WHERE is_added") == built, key

        guava = "SELECT bf_guava_agg(word, 'string', 100, 1e-6) FROM words"
        assert fetch_value(other, guava) == fetch_value(db, guava)


def test_text_with_no_utf8_form_is_an_error(server):
    with open_database(server, "WIN1252") as db, pytest.raises(errors.UntranslatableCharacter):
        db.execute(r"SELECT bf_add(NULL, 'a') @> convert_from('\x81', 'WIN1252')")


@pytest.mark.parametrize("encoding, locale", [("LATIN1", "C"), ("UTF8", "C.UTF-8")])
def test_citext_from_another_encoding_or_locale_is_an_error(server, db, encoding, locale):
    with open_database(server, encoding, locale) as other, \
            open_database(server, "UTF8") as same_locale:
        for connection in (db, other, same_locale):
            connection.execute("CREATE EXTENSION citext")
        for add, kind in [("bf_add", "bloomfilter"), ("cf_add", "cuckoofilter")]:
            for key in ["'{}'::citext", "ARRAY['{}'::citext]", "(1, '{}'::citext)"]:
                built = fetch_value(db, f"SELECT {add}(NULL, {key.format('Été')})")
                probe = f"SELECT %s::{kind} @> {key.format('ÉTé')}"
                assert fetch_value(same_locale, probe, built)
                with pytest.raises(errors.DatatypeMismatch, match="encoding or locale differs"):
                    fetch_value(other, probe, built)
        with pytest.raises(errors.DatatypeMismatch, match="cannot .* a filter of"):
            fetch_value(other, "SELECT %s::bloomfilter | bf_add(NULL, 'a'::citext)",
                        fetch_value(db, "SELECT bf_add(NULL, 'a'::citext)"))


def test_nondeterministic_collations_are_rejected(db, icu):
    db.execute("""
        CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2',
                                   deterministic = false);
        CREATE DOMAIN login AS text COLLATE caseless;
        CREATE TYPE pair AS (id int, name text COLLATE caseless);
        CREATE TYPE span AS RANGE (subtype = text, collation = caseless);
        CREATE TABLE users (name text COLLATE caseless, plain text, login login);
        INSERT INTO users VALUES ('Ann', 'Ann', 'Ann')""")
    keys = ["name", "name::varchar", "plain COLLATE caseless", "login", "ARRAY[name]",
            "ARRAY[login]", "(1, name)", "(1, login)", "(1, ARRAY[name])", "(1, plain)::pair",
            "ARRAY[(1, plain)::pair]", "users", "span(plain, NULL)"]
    calls = ["bf_agg({})", "bf_agg({}) OVER ()", "bf_add(NULL, {})", "bf_create() @> ({})",
             "bf_add_all(NULL, ARRAY[{}])", "bf_contains_each(bf_create(), ARRAY[{}])",
             "cf_agg({})", "cf_add(NULL, {})", "cf_create() @> ({})"]
    rejected_calls = [call.format(key) for call in calls for key in keys] + [
        "bf_add(NULL, plain) @> name", "bf_create(key_type => 'login')",
        "bf_create(key_type => 'pair[]')", "bf_guava_agg(name, 'string', 10, 0.01)",
        "bf_guava_contains((SELECT bf_guava_agg('a'::text, 'string', 10, 0.01)), name, 'string')"]

    # A row of the same types, seen first, must not lend its collation to the later ones.
    assert fetch_value(db, "SELECT bf_add(NULL, (1, plain)) @> (1, 'Ann') FROM users")
    for call in rejected_calls:
        with pytest.raises(errors.FeatureNotSupported, match="nondeterministic collation"):
            db.execute(f"SELECT {call} FROM users")
    assert fetch_value(db, """SELECT bf_agg(lower(name) COLLATE "C") @> 'ann' FROM users""")
