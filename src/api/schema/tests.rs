use super::*;
use crate::api::{Overrides, references};

fn spec() -> Spec {
    serde_json::from_value(json!({
        "setpoint": 50,
        "rate": {"max": 5000},
        "queue": {"kafka": {"brokers": ["kafka:9092"], "topic": "orders"}},
        "target": {"sql": {"urlFrom": {"name": "db", "key": "url"}, "table": {"name": "orders", "key": ["id"]}}},
        "metrics": {"prometheus": {"url": "http://prometheus:9090", "query": "load"}},
    }))
    .unwrap()
}

#[test]
fn valid_specs_pass() {
    let band = json!({"type": "band", "band": {"act": 9, "relax": 1, "whenHigh": "increase", "relaxAfter": "1m30s"}});
    for patch in [
        json!({}),
        json!({"setpoint": null, "metrics": null, "controller": {"type": "step"}}),
        json!({"metrics": {"interval": "61.74s"}, "delivery": {"guarantee": "exactlyOnce", "deadLetter": {"topic": "bad"}}}),
        json!({"controller": {"type": "pid", "gains": {"kp": 1, "ki": 0}}, "workers": 1}),
        json!({"guards": [{"name": "lag", "pauseAbove": 5, "sql": {"query": "select 1"}}]}),
        json!({"queue": {"kafka": {"properties": {"session.timeout.ms": "6000"}}}}),
        json!({"target": {"sql": {"table": {"columns": {"id": "key.id", "at": "timestamp"}}}}}),
        json!({
            "rate": null, "controller": band, "queue": {"kafka": {"group": "theirs"}},
            "metrics": {"prometheus": null, "queue": {"signal": "age"}},
            "target": {"sql": null, "scale": {"name": "app", "maxReplicas": 6}},
        }),
    ] {
        assert!(spec().patched(&patch).is_ok(), "{patch}: {:?}", spec().patched(&patch));
    }
}

#[test]
fn a_broken_rule_names_its_field_and_the_remedy() {
    let guard = json!({"name": "a", "pauseAbove": 5, "sql": {"query": "select 1"}});
    for (patch, expected) in [
        (json!({"setpoint": null}), "spec: set setpoint"),
        (json!({"metrics": null}), "spec: set one source under metrics"),
        (json!({"rate": null}), "spec: set rate.max"),
        (json!({"rate": {"max": 0}}), "spec.rate.max: must be above 0"),
        (json!({"rate": {"min": 6000}}), "spec.rate: min must not be above max"),
        (json!({"workers": 0}), "spec.workers: must be from 1 to 256"),
        (json!({"worker": 2}), "spec.worker: unknown field"),
        (json!({"controller": {"type": "pid"}}), "spec.controller: pid, pidff and smith need gains"),
        (json!({"metrics": {"interval": "1ms"}}), "spec.metrics.interval: must be at least 50ms"),
        (json!({"metrics": {"interval": "-5s"}}), "spec.metrics.interval: \"-5s\" must be a duration"),
        (json!({"metrics": {"sql": {"query": "select 1"}}}), "spec.metrics: set only one of"),
        (json!({"metrics": {"prometheus": {"url": "http://a:b@c"}}}), "spec.metrics.prometheus.url: must be"),
        (json!({"guards": [guard, guard]}), "spec.guards: have at most 8 guards, each with a name of its own"),
        (json!({"target": {"sql": {"statement": "select 1"}}}), "spec.target.sql: set exactly one of table"),
        (json!({"target": {"sql": {"urlFrom": {"name": "../other/db"}}}}), "spec.target.sql.urlFrom.name: must be"),
        (json!({"target": {"sql": {"table": {"columns": {"id": "body.id"}}}}}), "spec.target.sql.table.columns"),
        (json!({"queue": {"kafka": {"properties": {"ssl.ca.location": "/"}}}}), "spec.queue.kafka.properties: only"),
        (json!({"delivery": {"guarantee": "exactlyOnce", "ordering": "key"}}), "spec.delivery: guarantee exactlyOnce"),
        (
            json!({"target": {"sql": {"urlFrom": null, "url": "mysql://h/d?password=x"}}}),
            "spec.target.sql.url: must hold",
        ),
        (json!({"delivery": {"deadLetter": {"topic": "orders"}}}), "spec: delivery.deadLetter needs"),
    ] {
        let broken = spec().patched(&patch).unwrap_err().0;
        assert!(broken.len() == 1 && broken[0].starts_with(expected), "{patch}: {broken:?}");
    }
}

#[test]
fn every_field_has_a_description() {
    fn check(path: &str, schema: &Value) {
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            assert!(field["description"].is_string(), "{path}.{name}");
            for inner in [field, &field["items"], &field["additionalProperties"]] {
                check(&format!("{path}.{name}"), inner);
            }
        }
    }
    check("", crd().pointer(ROOT).unwrap());
}

#[test]
fn references_are_found_at_any_depth_and_only_in_from_fields() {
    let source = json!({
        "url": "http://a", "path": "x",
        "headers": {"name": "not", "key": "one"},
        "headersFrom": {"X-Key": {"name": "api", "key": "token"}},
        "tls": {"caFrom": {"name": "ca", "key": "pem", "kind": "ConfigMap"}},
    });
    let spec = spec().patched(&json!({"guards": [{"name": "g", "pauseAbove": 1, "json": source}]})).unwrap();
    let names: Vec<_> = references(&spec).into_iter().map(|reference| reference.name).collect();
    assert_eq!(names, ["api", "ca", "db"]);
}

#[test]
fn annotations_only_slow_a_drain_down() {
    let in_force = |key: &str, value: &str| {
        let overrides = Overrides::from_annotations(&[(format!("gaardrail.io/{key}"), value.into())].into());
        let spec = overrides.apply(spec().patched(&json!({"rate": {"min": 30}})).unwrap());
        (spec.suspend, spec.rate().min(), spec.rate().max)
    };
    assert_eq!(in_force("max-rate", "20"), (false, 20.0, 20.0));
    assert_eq!(in_force("max-rate", "9999"), (false, 30.0, 5000.0));
    assert_eq!(in_force("max-rate", "20/s"), (true, 30.0, 5000.0));
    assert_eq!(in_force("suspend", "True"), (true, 30.0, 5000.0));
    assert_eq!(in_force("suspend", "yes"), (true, 30.0, 5000.0));
    assert_eq!(in_force("suspend", "false"), (false, 30.0, 5000.0));
}

#[test]
fn every_setting_that_auto_has_no_use_for_is_named() {
    let ignored =
        |controller| spec().patched(&json!({"controller": controller})).unwrap().controller.ignored_settings();
    let settings = json!({
        "gains": {"kp": 1, "ki": 1}, "iClamp": 1, "ffGain": 1, "onRetune": "reset",
        "model": {"gain": 1, "timeConstant": "1s", "deadTime": "1s"},
        "setpointFilter": {"type": "exponential"},
        "band": {"act": 9, "relax": 1, "whenHigh": "decrease"},
    });
    for (name, value) in settings.as_object().unwrap() {
        assert!(ignored(json!({name: value})).unwrap().contains(name.as_str()), "{name}");
    }
    assert_eq!(ignored(json!({})), None);
    assert_eq!(ignored(json!({"type": "step", "gains": settings["gains"]})), None);
}
