"""A large batch of `statement` is sent in series, which changes nothing but the time it takes."""

import json
import random

import pytest

from support import wait_until
from support.topics import Record

ONE_BY_ONE = {"batch": {"maxMessages": 1}}
#: JSON, of which each database binds some as numbers and the rest as text.
VALUES = [
    *["7", "-0", "-9223372036854775808", "18446744073709551615", "1" * 60, "1" * 70],
    *["1.50", "-0.000000000000000000000000000001", "0." + "1" * 40, "1e5", "true", "null"],
    *['"007"', '"1e5"', '"abc"', '""', '"NULL"', '{"a": [1.0]}'],
    json.dumps("'); DROP TABLE t; -- \\ \" ? $1 \n é😀"),
    json.dumps("x" * 30_000),
]


def insert(database, table, *expressions):
    marks = database.placeholders(len(expressions) + 1).split(", ")
    cells = (cell.replace("?", mark) for cell, mark in zip(["?", *expressions], marks, strict=True))
    return f"INSERT INTO {table} VALUES ({', '.join(cells)}); "


def test_values_arrive_as_they_would_alone_whatever_came_before(database, new_sink):
    chance = random.Random(3)
    pairs = [(chance.choice(VALUES), chance.choice(VALUES)) for _ in range(300)]
    messages = [f'{{"id": {n}, "a": {a}, "b": {b}}}' for n, (a, b) in enumerate(pairs)]
    args = ["value.id", "value.a", "value.b"]
    for table, delivery in {"together": {}, "alone": ONE_BY_ONE}.items():
        database.execute(f"CREATE TABLE {table} (id int, a text, b text)")
        sql = {"statement": insert(database, table, "?", "coalesce(?, 'none')"), "args": args}
        new_sink(database).drain(messages, sql, delivery=delivery)

    rows = database.execute("SELECT * FROM together ORDER BY id")
    assert rows == database.execute("SELECT * FROM alone ORDER BY id")
    for (a, _), (_, stored, _) in zip(pairs, rows, strict=True):
        if a.startswith('"'):
            assert stored == json.loads(a)


@pytest.mark.parametrize("guarantee", ["atLeastOnce", "exactlyOnce"])
def test_each_sees_those_before_it_and_only_the_bad_one_is_left_out(database, new_sink, guarantee):
    database.execute("CREATE TABLE t (hash bigint, CONSTRAINT natural_hash CHECK (hash >= 0))")
    database.execute("INSERT INTO t VALUES (0)")
    statement = f"UPDATE t SET hash = mod(hash * 31, 1000003) + {database.placeholders(1)} -- next"
    numbers = [*range(700), -2_000_000, *range(700)]
    messages = [*({"n": n} for n in numbers[:300]), b"{", *({"n": n} for n in numbers[300:])]
    sink = new_sink(database)
    sql = {"statement": statement, "args": ["value.n"]}
    sink.drain(messages, sql, delivery={"guarantee": guarantee})

    expected = 0
    for n in filter(lambda n: n >= 0, numbers):
        expected = expected * 31 % 1_000_003 + n
    assert database.scalar("SELECT hash FROM t") == expected
    assert sink.dead_letters().keys() == {b"{", b'{"n": -2000000}'}


def test_a_batch_takes_far_fewer_round_trips_than_it_has_messages(database, new_sink, proxy):
    database.execute("CREATE TABLE t (id int)")
    wire, requests = proxy(database.server.port), []
    wire.lose_reply_to = requests.append  # It sees each, and loses none.
    sql = {"statement": insert(database, "t"), "args": ["value.id"]}
    messages = [{"id": n} for n in range(3000)]
    new_sink(database).drain(messages, sql, url=database.url_with(port=wire.port))
    assert database.count("t") == 3000
    assert len(requests) < 600


def test_a_slow_statement_still_commits_often_and_within_its_timeout(database, new_sink):
    database.execute("CREATE TABLE t (id int)")
    pause = "1 FROM pg_sleep(0.02)" if database.kind == "postgres" else "sleep(0.02)"
    sink = new_sink(database)
    sink.topic.produce([Record("x")] * 500)
    run = sink.start({"statement": f"INSERT INTO t SELECT {pause}", "timeout": "2s"})
    assert wait_until(lambda: database.count("t")) < 250
    assert run.metric("gaardrail_retries_total") == 0


def test_a_script_that_times_out_does_not_run_on_beside_its_retry(database, new_sink):
    database.execute("CREATE TABLE t (id int)")
    if database.kind == "postgres":
        statement = "INSERT INTO t SELECT 1 FROM pg_sleep($1)"
        asleep = "pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
    else:
        statement = "INSERT INTO t SELECT sleep(?)"
        asleep = "information_schema.processlist WHERE db = database() AND state = 'User sleep'"
    sink = new_sink(database)
    sink.topic.produce([{"pause": 0 if n < 100 else 0.3} for n in range(500)])
    run = sink.start({"statement": statement, "args": ["value.pause"], "timeout": "1s"}, workers=1)
    wait_until(lambda: run.metric("gaardrail_retries_total"))
    run.stop()
    # Left to run, it would sleep for over half a minute.
    wait_until(lambda: database.count(asleep) == 0, timeout=10)
