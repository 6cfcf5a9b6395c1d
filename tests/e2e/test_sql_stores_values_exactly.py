import datetime as dt
import json
import time
import uuid
from decimal import Decimal

import pytest

from support.topics import Record

BIG = 1234567890123456789
EXACT = "123456789012345678.123456789012345678"
HOSTILE = "'); DROP TABLE orders; -- \\ \\N \t\r\n \\. é😀"
ID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
UTC = dt.timezone.utc
SENT_MS = int(time.time()) * 1000 + 123


def test_numbers_text_and_times_arrive_as_written_by_every_path(database, new_sink):
    is_postgres = database.kind == "postgres"
    quote = '"' if is_postgres else "`"
    moment = "timestamp(3)" if is_postgres else "datetime(3)"
    columns = f"""id bigint PRIMARY KEY, amount decimal(36, 18), "order" text, "userId" int,
        at {moment}, seen {moment}, ok boolean, doc json, trace text, place bigint, city text"""
    value = (
        f'{{"id": %d, "amount": {EXACT}, "order": {json.dumps(HOSTILE)}, "userId": 7, "ok": true,'
        '"at": "2026-01-01T01:00:00.250+02:00", "doc": {"a": [1]}, "to": {"city": "Delft"}}'
    )
    mapped = {"seen": "timestamp", "trace": "headers.trace", "place": "offset"}
    mapped["city"] = "value.to.city"
    for name, key in [("inserted", []), ("upserted", ["id"])]:
        database.execute(f"CREATE TABLE {name} ({columns})".replace('"', quote))
        records = [
            Record(value % (BIG + n), headers={"trace": "t1"}, timestamp_ms=SENT_MS)
            for n in range(40)
        ]
        new_sink(database).drain(records, {"table": {"name": name, "key": key, "columns": mapped}})
        rows = database.execute(f"SELECT * FROM {name} ORDER BY id")
        at = dt.datetime(2025, 12, 31, 23, 0, 0, 250_000)
        seen = dt.datetime(1970, 1, 1) + dt.timedelta(milliseconds=SENT_MS)
        doc = {"a": [1]} if is_postgres else '{"a": [1]}'
        assert rows == [
            (BIG + n, Decimal(EXACT), HOSTILE, 7, at, seen, True, doc, "t1", n, "Delft")
            for n in range(40)
        ]


def test_postgres_types_need_no_cast(postgres, new_sink):
    postgres.execute("CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE SCHEMA sales")
    postgres.execute("CREATE DOMAIN code AS varchar(3)")
    value = {
        "id": ID,
        "doc": '{"a": 1}',
        "at": "2026-01-01T01:00:00+02:00",
        "mood": "glad",
        "tags": ['a"b', None, "NULL"],
        "grid": [[1, 2], [3, 4]],
        "raw": "\\x",
        "code": "abc",
        "bits": "101",
    }
    too_long = json.dumps(value | {"code": "abcd", "id": str(uuid.uuid4())})
    marks = postgres.placeholders(len(value))
    ways = {
        "a": {"table": {"name": "sales.a"}},
        "b": {"table": {"name": "sales.b", "key": ["id"]}},
        "c": {
            "statement": f"INSERT INTO sales.c VALUES ({marks}) -- costs $10",
            "args": [f"value.{field}" for field in value],
        },
    }
    for name, sql in ways.items():
        postgres.execute(
            f"""CREATE TABLE sales.{name} (id uuid PRIMARY KEY, doc jsonb, at timestamptz,
            mood mood, tags text[], grid int[], raw bytea, code code, bits bit(3),
            twice text GENERATED ALWAYS AS (code || code) STORED)"""
        )
        sink = new_sink(postgres)
        sink.drain([value, too_long], sql)
        at = dt.datetime(2025, 12, 31, 23, tzinfo=UTC)
        plain = ("glad", value["tags"], value["grid"], b"\\x", "abc", "101", "abcabc")
        assert postgres.execute(f"TABLE sales.{name}") == [(uuid.UUID(ID), {"a": 1}, at, *plain)]
        assert "too long" in sink.dead_letters()[too_long.encode()]


def test_nothing_is_cut_short_or_coerced(database, new_sink):
    choice = "text CHECK (e IN ('a', 'b'))" if database.kind == "postgres" else "enum('a', 'b')"
    database.execute(
        f"""CREATE TABLE t (id int PRIMARY KEY, n smallint, d decimal(5, 2), s varchar(3),
        f float, day date, e {choice}, doc json, sure int NOT NULL DEFAULT 0)"""
    )
    faults = [
        {"n": 1.5},
        {"n": 70000},
        {"n": "12abc"},
        {"d": 1.005},
        {"d": 1000},
        {"s": "abcd"},
        {"f": "1.5kg"},
        {"day": "2026-02-30"},
        {"day": "2026-02-03T10:00:00Z"},
        {"e": 2},
        {"e": "c"},
        {"sure": None},
        {"doc": json.loads("[" * 100 + "]" * 100)},
    ]
    bad = [json.dumps({"id": 100 + n} | fault).encode() for n, fault in enumerate(faults)]
    bad += [b"", b"[1]", b'{"id": 1', b'{"other": 1}', b'{"id": 1, "s": "\xff"}']
    good = [{"id": n} for n in range(len(bad))]
    sink = new_sink(database)
    messages = [message for pair in zip(bad, good, strict=True) for message in pair]
    sink.drain(messages, {"table": {"name": "t", "key": ["id"]}})
    assert sink.dead_letters().keys() == set(bad)
    assert database.execute("SELECT id FROM t ORDER BY id") == [(n,) for n in range(len(bad))]


def test_a_statement_keeps_digits_while_its_types_vary(database, new_sink):
    database.execute("CREATE TABLE t (id bigint PRIMARY KEY, total decimal(36, 18), note text)")
    database.execute(f"INSERT INTO t VALUES ({BIG}, 0, ''), ({BIG + 1}, 0, '')")
    amount, note, key = database.placeholders(3).split(", ")
    sql = {
        "statement": f"UPDATE t SET total = total + {amount}, note = {note} WHERE id = {key}",
        "args": ["value.add", "value.note", "value.id"],
    }
    messages = [
        {"id": BIG, "add": 1, "note": 1.5},
        {"id": BIG, "add": -1.0},
        f'{{"id": {BIG}, "add": {EXACT}, "note": {json.dumps(HOSTILE)}}}',
    ]
    new_sink(database).drain(messages, sql)
    rows = database.execute("SELECT * FROM t ORDER BY id")
    assert rows == [(BIG, Decimal(EXACT), HOSTILE), (BIG + 1, 0, "")]


def test_the_users_sql_means_what_it_does_in_the_databases_own_client(database, new_sink):
    if database.kind == "postgres":
        database.execute(f"ALTER DATABASE {database.name} SET timezone = 'Asia/Tokyo'")
        database.execute(f"ALTER DATABASE {database.name} SET datestyle = 'ISO, DMY'")
        facts = "concat('2026-01-01Z'::timestamptz, '01/02/2026'::date)"
        outside_a_transaction = "VACUUM t"
    else:
        facts = "concat(0 || 1, @@sql_mode, @@time_zone)"
        outside_a_transaction = "ANALYZE TABLE t"
    database.execute("CREATE TABLE t (said text)")
    sink = new_sink(database)
    messages = [
        f"\ufeffINSERT INTO t SELECT {facts};\r\n",
        "BEGIN; DELETE FROM t; ROLLBACK",
        "DELETE FROM t; SELEC 1",
        outside_a_transaction,
    ]
    sink.drain(messages, {"executeBody": True}, delivery={"batch": {"maxMessages": 10}})
    assert database.execute("SELECT * FROM t") == database.execute(f"SELECT {facts}")
    assert list(sink.dead_letters()) == [b"DELETE FROM t; SELEC 1"]


def test_a_statement_gets_the_timestamp_as_an_instant(database, new_sink):
    is_postgres = database.kind == "postgres"
    database.execute(f"CREATE TABLE t (at {'timestamptz' if is_postgres else 'timestamp(3)'})")
    sql = {"statement": f"INSERT INTO t VALUES ({database.placeholders(1)})", "args": ["timestamp"]}
    url = database.url + "?timezone=%2B05:00"
    new_sink(database).drain([Record("x", timestamp_ms=SENT_MS)], sql, url=url)
    seconds = "extract(epoch FROM at)" if is_postgres else "unix_timestamp(at)"
    assert database.scalar(f"SELECT {seconds} FROM t") == Decimal(SENT_MS) / 1000


@pytest.mark.parametrize("kind", ["mysql", "mariadb"])
def test_text_suits_the_columns_character_set_and_collation(kind, new_database, new_sink):
    database = new_database(kind)
    database.execute(
        """CREATE TABLE t (id varchar(9) PRIMARY KEY, v varchar(3), wide varchar(2),
        old varchar(2) CHARACTER SET latin1) CHARACTER SET utf8mb4"""
    )
    bad = [{"id": "x", "v": "1", "wide": "😀😀😀"}, {"id": "y", "v": "1", "old": "😀"}]
    messages = [
        {"id": "é", "v": "a", "wide": "😀é", "old": "éü"},
        {"id": "gone", "v": "a"},
        Record(None, "GONE"),
        {"id": "E", "v": "B"},
        *bad,
    ]
    sink = new_sink(database)
    sink.drain(messages, {"table": {"name": "t", "key": ["id"], "versionColumn": "v"}})
    assert database.execute("SELECT * FROM t") == [("é", "B", "😀é", "éü")]
    assert list(map(json.loads, sink.dead_letters())) == bad


@pytest.mark.parametrize("key", [[], ["id"]], ids=["insert", "upsert"])
def test_long_rows_arrive_whole_whether_or_not_they_are_ascii(database, new_sink, key):
    """On MySQL, a batch of long ASCII text changes the session's character set while it lasts."""
    database.execute(
        r"""CREATE TABLE t (id int PRIMARY KEY, n smallint, s text, doc json,
        mark varchar(9) GENERATED ALWAYS AS (CASE WHEN s LIKE 'a\_%' THEN 'é😀' END) STORED)"""
    )
    if database.kind != "postgres":
        database.execute("FLUSH TABLES t")  # So that our session is the one to parse `mark`.
    escapes = HOSTILE.encode("ascii", "ignore").decode()
    texts = [f"a_{n}" + 20_000 * "x" + ["", escapes, "é😀"][n // 40] for n in range(120)]
    messages = [{"id": n, "s": text, "doc": {"é": n}} for n, text in enumerate(texts)]
    bad = {"id": -1, "n": 70_000, "s": "x" * 20_000}
    sink = new_sink(database)
    sink.drain([*messages[:30], bad, *messages[30:80]], {"table": {"name": "t", "key": key}})
    sink.send(messages[80:])

    rows = database.execute("SELECT s, mark, doc FROM t ORDER BY id")
    assert [row[:2] for row in rows] == [(text, "é😀") for text in texts]
    documents = [doc if isinstance(doc, dict) else json.loads(doc) for *_, doc in rows]
    assert documents == [message["doc"] for message in messages]
    assert sink.dead_letters().keys() == {json.dumps(bad).encode()}
