"""`band` with `target.scale`: the age of the oldest message sets a Deployment's replicas."""

import time

import pytest

from support import holds_for, wait_until
from support.http_server import Reply
from support.manifests import merged, resource
from support.operators import events, wait_for_reason, wait_for_status
from support.topics import Record

ACT, RELAX, RELAX_AFTER = 600, 60, 2
LABELS = {"app": "consumers"}
DEPLOYMENT = {
    "apiVersion": "apps/v1",
    "kind": "Deployment",
    "metadata": {"name": "consumers"},
    "spec": {
        "replicas": 1,
        "selector": {"matchLabels": LABELS},
        "template": {
            "metadata": {"labels": LABELS},
            "spec": {"containers": [{"name": "app", "image": "consumer"}]},
        },
    },
}
AUTOSCALER = {
    "apiVersion": "autoscaling/v2",
    "kind": "HorizontalPodAutoscaler",
    "metadata": {"name": "rival"},
    "spec": {
        "maxReplicas": 9,
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "consumers"},
    },
}


@pytest.fixture
def topic(topics):
    """Partition 0 holds messages of these ages, so its commit chooses the signal."""
    topic = topics.create(partitions=3)
    ages = [ACT * 2, ACT - 200, RELAX + 100, ACT - 300]
    now = time.time()
    topic.produce(Record("x", partition=0, timestamp_ms=int((now - a) * 1000)) for a in ages)
    topic.commit({0: 0, 1: 0, 2: 0})
    return topic


def scaler(topic, **patch):
    band = {"act": ACT, "relax": RELAX, "whenHigh": "increase", "relaxAfter": f"{RELAX_AFTER}s"}
    spec = {
        "controller": {"type": "band", "band": band},
        "metrics": {"interval": "200ms", "queue": {"signal": "age"}},
        "queue": topic.spec(),
        "target": {"scale": {"name": "consumers", "maxReplicas": 10}},
    }
    return resource("scaler", merged(spec, patch))


def replicas(kubectl):
    path = f"apis/apps/v1/namespaces/{kubectl.namespace}/deployments/consumers"
    return kubectl.api_server.get(path)["spec"]["replicas"]


def wait_for_age(kubectl, low, high):
    wait_until(lambda: low < kubectl.status("scaler").get("terms", {}).get("measured", -1) < high)


def test_it_scales_up_on_age_holds_within_the_band_and_relaxes_late(
    release, kubectl, topics, topic, http_server
):
    release(allowScale=True).start()
    database = http_server(Reply.json({"load": 99}))
    source = {"url": database.url, "path": "load"}
    guard = {"name": "database", "pauseAbove": 80, "interval": "100ms", "json": source}
    kubectl.apply(DEPLOYMENT, scaler(topic, guards=[guard]))
    wait_for_reason(kubectl, "scaler", "Ready", "HeldByGuard")
    wait_for_age(kubectl, ACT, ACT * 3)
    holds_for(1, lambda: replicas(kubectl) == 1, "the guard's veto")

    database.reply = Reply.json({"load": 10})
    wait_until(lambda: replicas(kubectl) == topic.partitions)
    holds_for(1, lambda: replicas(kubectl) == topic.partitions, "the bound of the partitions")

    topic.commit({0: 1})
    wait_for_age(kubectl, RELAX, ACT)
    kubectl("scale", "deployment", "consumers", "--replicas=2")
    for offset in (2, 3, 1):
        topic.commit({0: offset})
        holds_for(RELAX_AFTER / 2, lambda: replicas(kubectl) == 2, "the band")

    drained = time.monotonic()
    topic.commit({0: 4})
    wait_until(lambda: replicas(kubectl) == 1)
    assert time.monotonic() - drained >= RELAX_AFTER
    assert topics.members(topic.group) == []
    wait_until(lambda: any("from 2 to 1" in event["note"] for event in events(kubectl, "scaler")))


def test_scaling_is_refused_with_its_cause_until_nothing_stands_in_the_way(release, kubectl, topic):
    kubectl.apply(scaler(topic))
    forbidding = release().start()
    wait_for_reason(kubectl, "scaler", "Ready", "ScaleNotAllowed")
    forbidding.stop()
    release(allowScale=True).start()
    wait_for_reason(kubectl, "scaler", "Ready", "WorkloadMissing")

    def scale(**fields):
        kubectl.patch("gr", "scaler", {"spec": {"target": {"scale": fields}}})

    scale(kind="Deploymnet")
    wait_for_reason(kubectl, "scaler", "Ready", "WorkloadKindUnknown")
    scale(kind="DaemonSet")
    wait_for_reason(kubectl, "scaler", "Stalled", "WorkloadNotScalable")
    kubectl.apply(AUTOSCALER, DEPLOYMENT)
    scale(kind=None)
    assert "rival" in wait_for_reason(kubectl, "scaler", "Ready", "WorkloadAutoscaled")["message"]
    scale(dryRun=True)
    wait_for_status(kubectl, "scaler", desiredReplicas=topic.partitions)
    assert replicas(kubectl) == 1

    kubectl("delete", "horizontalpodautoscaler", "rival")
    kubectl("annotate", "gr", "scaler", "gaardrail.io/max-rate=5")
    assert "no rate" in wait_for_reason(kubectl, "scaler", "Ready", "InvalidAnnotation")["message"]
    scale(dryRun=None)
    holds_for(1, lambda: replicas(kubectl) == 1, "the suspension")
    kubectl("annotate", "gr", "scaler", "gaardrail.io/max-rate-")
    wait_until(lambda: replicas(kubectl) == topic.partitions)
