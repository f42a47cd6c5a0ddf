"""Helpers for tests that use several connections."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest


def fetch_value(connection, query, *parameters):
    return connection.execute(query, parameters or None).fetchone()[0]


def assert_sqlstate(connection, query, sqlstate, text=""):
    with pytest.raises(psycopg.Error) as caught:
        connection.execute(query)
    assert caught.value.sqlstate == sqlstate, caught.value
    assert text in str(caught.value)


def wait_until(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"the condition is still false after {timeout} s"
        time.sleep(0.02)


def start_blocked_query(db, connection, query):
    """Starts a query that must wait for a lock. Returns a future of its first value."""
    future = ThreadPoolExecutor(1).submit(fetch_value, connection, query)
    wait_until(lambda: future.done() or fetch_value(
        db, "SELECT pg_blocking_pids(%s) <> '{}'", connection.info.backend_pid))
    assert not future.done(), future.result()
    return future


def run_concurrently(connections, function):
    """Calls function(index, connection) for all at once, and returns the results."""
    barrier = threading.Barrier(len(connections))

    def call_after_barrier(index):
        barrier.wait()
        return function(index, connections[index])

    with ThreadPoolExecutor(len(connections)) as pool:
        return list(pool.map(call_after_barrier, range(len(connections))))
