import pytest

from rig.pgbouncer import PgBouncer


@pytest.mark.parametrize(
    "sql",
    [
        {"table": {"name": "t"}},
        {"table": {"name": "t", "key": ["id"]}},
        {"statement": "INSERT INTO t VALUES ($1, $2)", "args": ["value.id", "value.mood"]},
    ],
    ids=["insert", "upsert", "statement"],
)
def test_transaction_pooling_keeps_exactly_once_and_guards(postgres, private, new_sink, sql):
    postgres.execute("CREATE TYPE mood AS ENUM ('glad'); CREATE TABLE t (id int UNIQUE, mood mood)")
    url = postgres.url_with(port=private(PgBouncer, postgres.server).port) + "?pgbouncer=true"
    guard = {"name": "g", "sql": {"query": "SELECT 0"}, "pauseAbove": 1, "interval": "50ms"}
    delivery = {"guarantee": "exactlyOnce", "batch": {"maxMessages": 40}}
    sink = new_sink(postgres)
    messages = [{"id": n, "mood": "glad", "unknown": 1} for n in range(600)]
    sink.drain(messages, sql, url=url, delivery=delivery, guards=[guard])
    assert postgres.count("t") == 600
    assert "prepared statement" not in sink.run.logs()
    assert sink.run.metric("gaardrail_retries_total") == 0
