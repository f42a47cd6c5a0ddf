"""Temporary PostgreSQL clusters, created by the same scripts as tools/with-server's."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

import psycopg
from psycopg import sql

REPO = Path(__file__).resolve().parents[2]
TOOLS = REPO / "tools"


def run_command(*command: object, **options) -> str:
    """Runs a program and returns its stdout. A nonzero exit status fails with all its output."""
    argv = [str(argument) for argument in command]
    result = subprocess.run(argv, capture_output=True, text=True, errors="replace", **options)
    assert result.returncode == 0, f"{argv} failed:\n{result.stdout}{result.stderr}"
    return result.stdout


def stage_installation(root: Path, pg_config: str, *options: str) -> Path:
    """Copies a PostgreSQL installation under root, adds the extension, and returns its bindir."""
    root.mkdir()
    environment = {**os.environ, "PG_CONFIG": pg_config}
    return Path(run_command(TOOLS / "stage", *options, root, env=environment).strip())


class Cluster:
    """One server. `host` is its socket directory, and its superuser is "postgres"."""

    def __init__(self, bindir: Path, host: Path, *initdb_options: str) -> None:
        self.bindir = bindir
        self.host = host
        self.port = 5432
        self.data = host / "data"
        self.log = host / "log"
        self._database_count = 0
        run_command(TOOLS / "new-cluster", bindir, host, *initdb_options)
        self.major = int((self.data / "PG_VERSION").read_text())

    def configure(self, **settings: object) -> None:
        """Appends settings to postgresql.conf. They take effect at the next start."""
        with open(self.data / "postgresql.conf", "a") as conf:
            conf.writelines(f"{name} = '{value}'\n" for name, value in settings.items())

    def start(self) -> None:
        self.run_as_owner("pg_ctl", "start", "-D", self.data, "-l", self.log)

    def stop(self, mode: str = "fast") -> None:
        """Stops the server if it runs. The mode "immediate" is a crash: the next start recovers."""
        if (self.data / "postmaster.pid").exists():
            self.run_as_owner("pg_ctl", "stop", "-D", self.data, "-m", mode)

    def restart(self, mode: str = "fast") -> None:
        self.stop(mode)
        self.start()

    def get_conninfo(self, dbname: str = "postgres", user: str = "postgres") -> str:
        return f"host={self.host} port={self.port} dbname={dbname} user={user}"

    def connect(self, dbname: str = "postgres", user: str = "postgres", **options):
        """Opens a connection, in autocommit mode unless the options say otherwise."""
        options = {"autocommit": True, "client_encoding": "UTF8", **options}
        return psycopg.connect(self.get_conninfo(dbname, user), **options)

    def create_database(self, options: str = "", extension: bool = True,
                        template: str = "template0") -> str:
        """Creates a database and returns its name. The options are those of CREATE DATABASE."""
        self._database_count += 1
        name = f"test_{self._database_count}"
        create = sql.SQL("CREATE DATABASE {} TEMPLATE {} ").format(
            sql.Identifier(name), sql.Identifier(template))
        with self.connect() as admin:
            admin.execute(create + sql.SQL(options))
        if extension:
            with self.connect(name) as db:
                db.execute("CREATE EXTENSION bloomfilter")
        return name

    def run_client(self, program: str, *arguments: object, **options) -> str:
        """Runs one of PostgreSQL's client programs, such as psql or pg_dump, on this server."""
        environment = {**os.environ, "PGHOST": str(self.host), "PGPORT": str(self.port),
                       "PGUSER": "postgres"}
        return run_command(self.bindir / program, *arguments, env=environment, **options)

    def run_as_owner(self, program: str, *arguments: object) -> str:
        """Runs a program that works on the data directory, such as pg_ctl or pg_upgrade."""
        return run_command(TOOLS / "unprivileged", self.bindir / program, *arguments, cwd=self.host)
