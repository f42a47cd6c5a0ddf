"""Keys and filters through JDBC, and the manual's Java examples."""

import secrets
import socket

import pytest

import manual
from cluster import REPO, run_command
from peers import JAVA, JAVA_SOURCES, extract_code_blocks

PROGRAM = """
import static java.nio.charset.StandardCharsets.UTF_8;
import com.google.common.hash.*;
import java.io.*;
import java.util.*;

class Examples {
  public static void main(String[] url) throws Exception {
    var db = java.sql.DriverManager.getConnection(url[0]);
    %s
  }
}
"""


@pytest.fixture
def jdbc(new_cluster):
    """A connection and its database's URL. JDBC needs TCP, so the server asks for a password."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    cluster = new_cluster(initdb=["--auth-host=scram-sha-256"], listen_addresses="127.0.0.1",
                          port=port)
    cluster.port = port
    password = secrets.token_hex()
    with cluster.connect() as db:
        db.execute(f"CREATE EXTENSION bloomfilter; ALTER ROLE postgres PASSWORD '{password}'")
        yield db, f"jdbc:postgresql://127.0.0.1:{port}/postgres?user=postgres&password={password}"


def test_parameters_results_and_copy(jdbc):
    db, url = jdbc
    oid = db.execute("SELECT 'bloomfilter'::regtype::oid").fetchone()[0]
    modes = ["binaryTransfer=false", "stringtype=unspecified",
             f"prepareThreshold=-1&binaryTransferEnable={oid}"]
    output = run_command(*JAVA, JAVA_SOURCES / "JdbcCheck.java",
                         *[f"{url}&{mode}" for mode in modes])
    assert output.split() == ["ok"] * len(modes)


def test_the_manuals_examples(jdbc, tmp_path):
    db, url = jdbc
    blocks = []
    for page in ["docs/drivers.md", "docs/guava.md"]:
        for example in manual.parse_examples(REPO / page):
            manual.check_example(db, example)
        blocks += extract_code_blocks(page, "java")
    (tmp_path / "Examples.java").write_text(PROGRAM % "".join(f"{{{block}}}" for block in blocks))
    run_command(*JAVA, "-enableassertions", tmp_path / "Examples.java", url)
    assert db.execute("SELECT count(*), count(DISTINCT filter) FROM filters").fetchone() == (2, 1)
