use std::sync::Mutex;

use axum::{Json, Router, extract::Path, http::StatusCode, routing::get};
use serde_json::json;
use tokio::time::Instant;

use super::*;

const SECOND: Duration = Duration::from_secs(1);

/// Stands in for the API server. The Secret `slow` never arrives, and any other holds `answer`.
struct Server {
    reads: Vec<String>,
    answer: Result<&'static str, StatusCode>,
}

fn reader() -> (SecretReader, Arc<Mutex<Server>>) {
    let server = Arc::new(Mutex::new(Server { reads: Vec::new(), answer: Ok("one") }));
    let state = server.clone();
    let read = async move |Path((namespace, name)): Path<(String, String)>| {
        state.lock().unwrap().reads.push(format!("{namespace}/{name}"));
        if name == "slow" {
            std::future::pending::<()>().await;
        }
        let answer = state.lock().unwrap().answer;
        answer.map(|value| Json(json!({"data": {"token": k8s_openapi::ByteString(value.into())}}))).map_err(|code| {
            (code, Json(json!({"code": code.as_u16(), "reason": code.canonical_reason().unwrap().replace(' ', "")})))
        })
    };
    let routes = Router::new().route("/api/v1/namespaces/{namespace}/secrets/{name}", get(read));
    (SecretReader::new(Client::new(routes, "default")), server)
}

struct User<'a> {
    subscriptions: Subscriptions<'a>,
    spec: Spec,
}

impl<'a> User<'a> {
    async fn of(reader: &'a SecretReader, namespace: &'a str, name: &str) -> Self {
        let http = json!({"url": "http://sink", "bearerTokenFrom": {"name": name, "key": "token"}});
        let spec = json!({"queue": {"constant": {"body": "x"}}, "target": {"http": http}});
        let (mut subscriptions, spec) = (Subscriptions::new(reader, namespace), serde_json::from_value(spec).unwrap());
        subscriptions.follow(&spec, SECOND).await;
        Self { subscriptions, spec }
    }

    fn token(&mut self) -> Result<String, &'static str> {
        let reference = references(&self.spec).pop_first().unwrap();
        self.subscriptions.resolve(&self.spec).get(&reference).map(Into::into).map_err(|problem| problem.reason)
    }

    async fn token_after_a_change(&mut self, ailing: bool, within: Duration) -> Result<String, &'static str> {
        timeout(within, self.subscriptions.changed(|| ailing)).await.map_err(|_| "no change")?;
        self.token()
    }
}

#[tokio::test(start_paused = true)]
async fn a_secret_is_fetched_once_for_its_namespace_and_forgotten_with_its_last_user() {
    let (reader, server) = reader();
    let users = join_all(["a", "a", "b", "a"].map(|namespace| User::of(&reader, namespace, "db"))).await;
    server.lock().unwrap().reads.sort();
    assert_eq!(server.lock().unwrap().reads, ["a/db", "b/db"]);
    drop(users);
    sleep(2 * REFRESH).await;
    assert_eq!(server.lock().unwrap().reads.len(), 2);
    assert!(reader.entries.lock().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_slow_read_holds_up_nobody_else_and_its_own_user_only_briefly() {
    let (reader, _server) = reader();
    let start = Instant::now();
    let (mut waiting, ()) = tokio::join!(User::of(&reader, "a", "slow"), async {
        assert_eq!(User::of(&reader, "a", "db").await.token(), Ok("one".into()));
        assert!(start.elapsed() < SECOND / 10);
    });
    assert_eq!((waiting.token(), start.elapsed()), (Err("SecretUnreadable"), SECOND));
}

#[tokio::test(start_paused = true)]
async fn a_change_is_seen_within_a_minute_a_failure_never_and_a_cure_within_seconds() {
    let (reader, server) = reader();
    let answer = |answer| server.lock().unwrap().answer = answer;
    let mut user = User::of(&reader, "a", "db").await;
    assert_eq!(user.token(), Ok("one".into()));
    assert_eq!(user.token_after_a_change(false, 100 * SECOND).await, Err("no change"));
    assert!(server.lock().unwrap().reads.len() <= 5);

    answer(Ok("two"));
    assert_eq!(user.token_after_a_change(false, 60 * SECOND).await, Ok("two".into()));
    answer(Err(StatusCode::SERVICE_UNAVAILABLE));
    assert_eq!(user.token_after_a_change(true, 100 * SECOND).await, Err("no change"));
    assert_eq!(user.token(), Ok("two".into()));
    answer(Err(StatusCode::NOT_FOUND));
    assert_eq!(user.token_after_a_change(false, 60 * SECOND).await, Err("SecretMissing"));
    answer(Ok("three"));
    assert_eq!(user.token_after_a_change(true, 5 * SECOND).await, Ok("three".into()));
}
