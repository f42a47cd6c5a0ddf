"""A database with filters of every kind, and their answers, for dump and replication tests.

Its owner is no superuser, and the extension's schema has an odd name and is off the search_path.
"""

from psycopg import sql

OWNER = "filter_owner"
SCHEMA = '"Odd ""Schema"""'

# The keys for n = 1, 2, ... The text fits LATIN1 and is not ASCII.
KEYS = """
    SELECT n AS id, 'clé ' || n AS word, md5(n::text)::uuid AS uuid,
           (enum_range(NULL::mood))[1 + n % 2] AS mood
    FROM generate_series({first}, {last}) n
"""

CREATE = """
    CREATE SCHEMA {bf};
    CREATE EXTENSION bloomfilter SCHEMA {bf};
    CREATE TYPE mood AS ENUM ('gai', 'fâché');
    CREATE TABLE source (id bigint PRIMARY KEY, word text, uuid uuid, mood mood);
    CREATE INDEX source_filter ON source USING bloomfilter (id, mood) WITH (error_rate = 0.01);

    CREATE TABLE blooms (name text, filter {bf}.bloomfilter);
    CREATE TABLE cuckoos (name text, filter {bf}.cuckoofilter);
    CREATE TABLE foreign_filters (name text PRIMARY KEY, filter bytea);
    -- A subscriber then finds the rows to change with the types' own equality.
    ALTER TABLE blooms REPLICA IDENTITY FULL;
    ALTER TABLE cuckoos REPLICA IDENTITY FULL;

    SELECT {bf}.bf_reserve('named', 20000, 0.01);
    SELECT {bf}.bf_reserve('sliding', 20000, 0.01, ttl => '1 day');
    SELECT {bf}.cf_reserve('named_cuckoo', 20000, 0.01);

    INSERT INTO blooms VALUES
        ('exact', {bf}.bf_create(1e6)), ('bits', {bf}.bf_create(10000)),
        ('grown', {bf}.bf_create(100)), ('union', {bf}.bf_create(3000)),
        ('large', {bf}.bf_add_all({bf}.bf_create(1e5), ARRAY(SELECT generate_series(-5e4, -1)))),
        ('text', {bf}.bf_create(10000)), ('uuid', {bf}.bf_create(10000)),
        ('enum in a row', {bf}.bf_create(10000)), ('empty', {bf}.bf_create()),
        ('sparse', {bf}.bf_create()), ('static', {bf}.bf_create());
    INSERT INTO cuckoos VALUES ('text', {bf}.cf_create(10000)), ('grown', {bf}.cf_create(100));
"""

ADD = """
    CREATE TEMP TABLE batch AS {keys};
    INSERT INTO source TABLE batch;

    UPDATE blooms SET filter = CASE name
        WHEN 'text' THEN {bf}.bf_add_all(filter, ARRAY(SELECT word FROM batch))
        WHEN 'uuid' THEN {bf}.bf_add_all(filter, ARRAY(SELECT uuid FROM batch))
        WHEN 'enum in a row' THEN {bf}.bf_union(filter, (SELECT {bf}.bf_agg((id, mood)) FROM batch))
        WHEN 'static' THEN (SELECT {bf}.bf_compact({bf}.bf_agg(id)) FROM source)
        WHEN 'union' THEN {bf}.bf_union(filter, (SELECT {bf}.bf_agg(id, 3000, 0.001) FROM batch))
        ELSE {bf}.bf_add_all(filter, ARRAY(SELECT id FROM batch)) END
    WHERE name <> 'empty';
    UPDATE cuckoos SET filter = {bf}.cf_add_all(filter, ARRAY(SELECT word FROM batch));
    DELETE FROM foreign_filters;
    INSERT INTO foreign_filters
    SELECT 'guava', {bf}.bf_guava_agg(word, 'string', 10000, 0.01) FROM source UNION ALL
    SELECT 'spark', {bf}.bf_spark_agg(word, 10000, 0.01) FROM source;

    SELECT {bf}.bf_insert_each('named', ARRAY(SELECT word FROM batch));
    SELECT count({bf}.bf_insert('sliding', word)) FROM batch;
    SELECT count({bf}.cf_insert('named_cuckoo', word)) FROM batch;
    DROP TABLE batch;
"""

BLOOM_KEYS = {"exact": "id", "bits": "id", "grown": "id", "union": "id", "large": "id",
              "sparse": "id", "static": "id", "text": "word", "uuid": "uuid",
              "enum in a row": "(id, mood)"}

PROBES = {
    **{f"bloom, {name}": f"{{bf}}.bf_contains((SELECT filter FROM blooms WHERE name = '{name}'), "
                         f"{key})" for name, key in BLOOM_KEYS.items()},
    **{f"cuckoo, {name}": f"{{bf}}.cf_contains((SELECT filter FROM cuckoos WHERE name = '{name}'), "
                          "word)" for name in ("text", "grown")},
    "guava": "{bf}.bf_guava_contains((SELECT filter FROM foreign_filters WHERE name = 'guava'), "
             "word, 'string')",
    "spark": "{bf}.bf_spark_contains((SELECT filter FROM foreign_filters WHERE name = 'spark'), "
             "word)",
    "index": "{bf}.bf_exists('source_filter', (id, mood))",
    "sliding window": "{bf}.bf_exists('sliding', word)",
    "named": "{bf}.bf_exists('named', word)",
    "named cuckoo": "{bf}.cf_exists('named_cuckoo', word)",
}

BATCH_SIZE = 2000


def create_owned_database(cluster, options="", template="template0"):
    """Creates a database that OWNER owns, without adding the extension, and returns its name."""
    with cluster.connect() as admin:
        if not admin.execute("SELECT FROM pg_roles WHERE rolname = %s", [OWNER]).rowcount:
            admin.execute(sql.SQL("CREATE ROLE {} LOGIN").format(sql.Identifier(OWNER)))
    return cluster.create_database(f"OWNER {OWNER} {options}", extension=False, template=template)


class SampleDatabase:
    """Identified by its cluster and its name."""

    def __init__(self, cluster, name):
        self.cluster = cluster
        self.name = name

    @classmethod
    def create_empty(cls, cluster, options=""):
        """Creates a database to restore into."""
        return cls(cluster, create_owned_database(cluster, options))

    @classmethod
    def create(cls, cluster):
        database = cls.create_empty(cluster)
        with database.connect() as db:
            db.execute(CREATE.format(bf=SCHEMA))
        database.add_keys()
        return database

    def connect(self):
        return self.cluster.connect(self.name, OWNER)

    def add_keys(self):
        """Adds the next batch of keys to every filter, and returns the total key count."""
        with self.connect() as db:
            [key_count] = db.execute("SELECT count(*) FROM source").fetchone()
            keys = KEYS.format(first=f"{key_count + 1}::bigint", last=key_count + BATCH_SIZE)
            db.execute(ADD.format(bf=SCHEMA, keys=keys))
        return key_count + BATCH_SIZE

    def get_answers(self):
        """Returns each filter's false positives and bytes. Fails on a false negative."""
        answers = {}
        with self.connect() as db:
            [key_count] = db.execute("SELECT count(*) FROM source").fetchone()
            assert key_count >= BATCH_SIZE
            keys = KEYS.format(first="1::bigint", last=key_count + BATCH_SIZE)
            for name, probe in PROBES.items():
                query = f"SELECT id FROM ({keys}) keys WHERE {probe.format(bf=SCHEMA)} ORDER BY id"
                present = [key for key, in db.execute(query)]
                assert present[:key_count] == [*range(1, key_count + 1)], f"false negative: {name}"
                assert len(present) < key_count + BATCH_SIZE / 20, f"rate over 5%: {name}"
                answers[name] = present[key_count:]
            # A restore rebuilds the index, with another size and other enum OIDs.
            del answers["index"]
            answers["bytes"] = db.execute("""
                SELECT name, md5(filter::text) FROM blooms UNION ALL
                SELECT name, md5(filter::text) FROM cuckoos ORDER BY 1, 2
            """).fetchall()
        return answers
