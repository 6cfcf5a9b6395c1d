"""How `gaardrail run` starts, follows its file, records and stops."""

import json
import re
import signal
import subprocess
import threading

import pytest

from support import wait_until
from support.http_server import Reply
from support.process import BINARY, manifest
from support.standalone import call, fixed_rate


def test_an_edit_is_reloaded_and_an_invalid_one_is_not(gaardrail, http_server):
    server = http_server()
    run = gaardrail.run(fixed_rate(server.url, 5))
    run.edit({"rate": {"max": 7}})
    wait_until(lambda: run.status()["drainRate"] == 7, "the new rate")

    run.edit({"rate": {"max": 9, "brust": 1}})
    wait_until(lambda: re.search(r"old spec.*line \d+: spec.rate.brust", run.logs()), "the refusal")
    run.file.unlink()
    wait_until(lambda: "cannot read" in run.logs(), "the missing file")
    run.file.write_text(manifest(fixed_rate(server.url, 9), name="another"))
    wait_until(lambda: "another resource" in run.logs(), "the refused name")
    assert (run.status()["drainRate"], run.status()["observedGeneration"]) == (7, 2)

    annotated = "metadata:\n  annotations: {gaardrail.io/max-rate: '2'}\n"
    run.file.write_text(manifest(fixed_rate(server.url, 7)).replace("metadata:\n", annotated))
    wait_until(lambda: run.status()["drainRate"] == 2, "the annotation")
    run.file.write_text(run.file.read_text().replace("'2'", "'0'"))
    wait_until(lambda: run.condition("Ready")["reason"] == "HeldByAnnotation", "the stop")


def test_gains_with_no_type_run_auto_and_say_so(gaardrail, http_server):
    url = http_server(Reply.json({"load": 1})).url
    metrics, gains = {"json": {"url": url, "path": "load"}}, {"gains": {"kp": 1, "ki": 1}}
    run = gaardrail.run(fixed_rate(url, setpoint=50, metrics=metrics, controller=gains))
    assert "auto, which ignores gains" in run.wait_for("Ready")["message"]
    assert run.condition("SettingsIgnored")["status"] == "True"
    assert "ignores gains" in gaardrail.cli("check", "-f", run.file).stderr

    run.edit({"controller": {"type": "pid"}})
    wait_until(lambda: not run.condition("SettingsIgnored"))


def test_a_changed_secret_is_used_and_keeps_what_the_api_set(gaardrail, http_server):
    server = http_server()
    target = {"http": {"url": server.url, "bearerTokenFrom": {"name": "api", "key": "token"}}}
    run = gaardrail.run(fixed_rate(server.url, target=target))
    assert run.wait_for("TargetReady", "False")["reason"] == "SecretMissing"
    call(f"{run.url}/pid", "PATCH", {"max": 20})

    for token in ["first", "second"]:
        run.edit(secrets={"api": {"token": token}})
        wait_until(
            lambda sent=f"Bearer {token}": any(
                request.headers["Authorization"] == sent for request in server.requests
            ),
            "the new token",
        )
    assert run.status()["drainRate"] == 20


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_lets_the_push_in_flight_finish_and_commits_it(
    gaardrail, http_server, topics, number
):
    topic, release = topics.create(), threading.Event()
    topic.produce(["first", "second"])
    server = http_server(lambda _: release.wait(60) and Reply())
    run = gaardrail.run(fixed_rate(server.url, 0.2, queue=topic.spec()))
    wait_until(lambda: server.requests, "a push in flight")

    run.process.send_signal(number)
    wait_until(lambda: "stopping" in run.logs(), "the signal")
    release.set()
    wait_until(lambda: run.exit_code is not None, "the exit")
    assert (run.exit_code, server.bodies(), topic.lag()) == (0, [b"first"], 1)


def test_a_recording_replays_to_the_rates_of_the_run(gaardrail, http_server, tmp_path):
    server, recording = http_server(Reply.json({"cpu": 40})), tmp_path / "samples.jsonl"
    spec = fixed_rate(
        server.url,
        setpoint=50,
        controller={"type": "pid", "gains": {"kp": 0.5, "ki": 0.2}},
        metrics={"json": {"url": server.url, "path": "cpu"}, "interval": "200ms"},
    )
    run = gaardrail.run(spec, arguments=["--record", recording])
    rate = wait_until(lambda: (now := run.status().get("drainRate", 0)) > 7 and now, "a rise")
    run.stop()

    replayed = gaardrail.cli("replay", "-f", run.file, stdin=recording.read_text())
    assert rate in [json.loads(line)["rate"] for line in replayed.stdout.splitlines()]


def test_port_0_is_logged_and_a_busy_port_is_named(gaardrail, http_server):
    server = http_server()
    text = manifest(fixed_rate(server.url, 1))
    command = [BINARY, "run", "-f", "-", "--listen", "127.0.0.1:0"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as run:
        try:
            run.stdin.write(text)
            run.stdin.close()
            address = re.search(r"listening on http://(\S+)", run.stderr.readline())[1]
            assert call(f"http://{address}/ping")[0] == 200
            second = gaardrail.cli("run", "-f", "-", "--listen", address, stdin=text)
        finally:
            run.kill()
    assert second.returncode == 1 and f"cannot listen on {address}" in second.stderr
