use std::time::Duration;

use serde_json::json;

use super::bench::{Bench, Id, SECOND, accept, down, refuse};
use crate::{
    api::LimitedBy,
    connect::{MAX_MESSAGE_BYTES, Problem},
    target::{Fault, Pushed},
};

fn reject(bad: Id) -> impl FnMut(&[Id]) -> (Duration, Result<Pushed, Fault>) {
    move |ids| if ids.contains(&bad) { refuse(Fault::Rejected("wrong type".into())) } else { accept(ids) }
}

#[tokio::test(start_paused = true)]
async fn one_bad_message_in_500_is_isolated_in_few_pushes() {
    let bench = Bench::start((1, 500), 10_000.0, json!({"deadLetter": {"topic": "bad"}}), reject((0, 123)));
    bench.run_for(2).await;
    let log = bench.world.log();
    assert_eq!((log.written.len(), &log.dead_letters[..]), (499, &[(0, 123)][..]));
    assert!(log.attempts.len() < 30, "{}", log.attempts.len());
}

#[tokio::test(start_paused = true)]
async fn a_bad_message_blocks_only_its_partition_until_it_is_skipped() {
    let bench = Bench::start((2, 200), 1000.0, json!({}), reject((1, 40)));
    assert_eq!(bench.run_for(60).await, LimitedBy::BadMessage);
    assert_eq!((bench.written(), bench.blocked()), (240, vec![(1, 40)]));
    assert_eq!(bench.world.log().acknowledged.len(), 240);

    bench.set_delivery(json!({"skip": [{"partition": 1, "offset": 40}]}));
    bench.run_for(1).await;
    assert_eq!((bench.written(), bench.blocked(), bench.shared.meters.skipped.get()), (399, vec![], 1));
}

#[tokio::test(start_paused = true)]
async fn a_blocked_message_goes_through_once_the_target_is_mended() {
    let bench = Bench::start((1, 200), 1000.0, json!({}), reject((0, 40)));
    bench.run_for(3600).await;
    bench.script(accept);
    bench.run_for(11).await;
    assert_eq!((bench.written(), bench.blocked()), (200, vec![]));
}

#[tokio::test(start_paused = true)]
async fn the_offset_holds_while_the_dead_letter_topic_is_down() {
    let bench =
        Bench::start((1, 100), 1000.0, json!({"deadLetter": {"topic": "bad", "maxConsecutive": 2}}), reject((0, 40)));
    bench.world.log().dead_letter_problem = Some(down());
    bench.run_for(60).await;
    assert_eq!(bench.world.log().acknowledged.len(), 40);
    assert!(bench.health().blocked[0].reason.contains("could not be dead-lettered: the server is down"));
    assert_eq!(
        bench.health().dead_letter_problem.map(|problem| (problem.reason, problem.stalled)),
        Some(("Down", false))
    );

    bench.world.log().dead_letter_problem = Some(Problem::stalled("InvalidSpec", "it is the topic that is drained"));
    assert_eq!(bench.run_for(11).await, LimitedBy::BadMessage);
    assert!(bench.health().dead_letter_problem.unwrap().stalled);

    bench.world.log().dead_letter_problem = None;
    bench.run_for(11).await;
    assert_eq!(bench.world.log().acknowledged.len(), 100);
    assert_eq!(bench.health().dead_letter_problem, None);
}

#[tokio::test(start_paused = true)]
async fn a_run_of_bad_messages_stops_the_drain() {
    let all_bad = |_: &[Id]| refuse(Fault::Rejected("null in a new column".into()));
    let bench = Bench::start((6, 1000), 5000.0, json!({"deadLetter": {"topic": "bad"}}), all_bad);
    assert_eq!(bench.run_for(600).await, LimitedBy::TargetErrors);
    assert_eq!(bench.world.log().dead_letters.len(), 100);
    assert_eq!(bench.target_problem().unwrap().reason, "TooManyBadMessages");

    bench.script(accept);
    bench.run_for(30).await;
    assert_eq!((bench.written(), bench.target_problem()), (5900, None));
}

#[tokio::test(start_paused = true)]
async fn an_oversized_or_undecodable_message_never_reaches_the_target() {
    let bench = Bench::start((1, 10), 1000.0, json!({"deadLetter": {"topic": "bad"}}), accept);
    bench.world.log().unreceived[0].1[3].value = Some(vec![0; MAX_MESSAGE_BYTES].into());
    bench.world.log().unreceived[0].1[7].defect = Some("not an envelope".into());
    bench.run_for(1).await;
    assert_eq!(bench.written(), 8);
    assert_eq!(bench.world.log().dead_letters, [(0, 3), (0, 7)]);
}

#[tokio::test(start_paused = true)]
async fn retries_stay_within_the_rate_and_never_make_it_binding() {
    let failing = |_: &[Id]| refuse(Fault::Passing { problem: down(), retry_after: None });
    let bench = Bench::start((4, 100), 0.05, json!({"deadLetter": {"topic": "bad"}}), failing);
    assert_eq!(bench.run_for(1000).await, LimitedBy::TargetErrors);
    assert_eq!(bench.target_problem().unwrap().message, "the server is down (first waiting: partition 0, offset 0)");
    let log = bench.world.log();
    assert!((45..=50).contains(&log.attempts.len()), "{}", log.attempts.len());
    assert!(log.acknowledged.is_empty());
}

#[tokio::test(start_paused = true)]
async fn retry_after_pauses_every_worker() {
    let throttled = |_: &[Id]| refuse(Fault::Passing { problem: down(), retry_after: Some(30 * SECOND) });
    let bench = Bench::start((4, 100), 100.0, json!({}), throttled);
    bench.run_for(30).await;
    assert_eq!(bench.world.log().attempts.len(), 1);
    bench.script(accept);
    bench.run_for(6).await;
    assert_eq!(bench.written(), 400);
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_times_out_is_halved_down_to_the_message_at_fault() {
    let bench = Bench::start((1, 500), 10_000.0, json!({"deadLetter": {"topic": "bad"}}), |ids| {
        if ids.contains(&(0, 0)) { refuse(Fault::Timeout(down())) } else { accept(ids) }
    });
    bench.run_for(120).await;
    let sizes: Vec<_> = bench.world.log().attempts.iter().map(|(_, ids)| ids.len()).take(11).collect();
    assert_eq!(sizes, [500, 250, 125, 63, 32, 16, 8, 4, 2, 1, 1]);
    assert_eq!(bench.blocked(), [(0, 0)]);
    assert!(bench.world.log().dead_letters.is_empty());
}

#[tokio::test(start_paused = true)]
async fn nothing_is_consumed_until_the_target_has_been_reached() {
    let bench = Bench::start((1, 100), 1000.0, json!({}), accept);
    bench.world.log().connect_problem = Some(down());
    assert_eq!(bench.run_for(60).await, LimitedBy::TargetErrors);
    assert_eq!((bench.target_problem(), bench.world.log().received), (Some(down()), 0));

    bench.world.log().connect_problem = None;
    bench.run_for(11).await;
    assert_eq!((bench.target_problem(), bench.written()), (None, 100));
}

#[tokio::test(start_paused = true)]
async fn tombstones_do_not_end_a_run_of_bad_messages() {
    let is_tombstone = |offset: i64| offset % 50 == 0;
    let bench = Bench::start((1, 400), 5000.0, json!({"deadLetter": {"topic": "bad"}}), move |ids| {
        if ids.iter().all(|id| is_tombstone(id.1)) { accept(ids) } else { refuse(Fault::Rejected("null".into())) }
    });
    for message in &mut bench.world.log().unreceived[0].1 {
        message.value.take_if(|_| is_tombstone(message.offset));
    }
    bench.run_for(60).await;
    assert_eq!(bench.world.log().dead_letters.len(), 100);
}

#[tokio::test(start_paused = true)]
async fn with_no_order_to_keep_a_message_that_keeps_failing_is_named_and_passed() {
    let failing = |_: &[Id]| refuse(Fault::Passing { problem: down(), retry_after: None });
    let delivery = json!({"ordering": "none", "batch": {"maxMessages": 1}});
    let script = move |ids: &[Id]| if ids == [(0, 7)] { failing(ids) } else { accept(ids) };
    let bench = Bench::start((1, 100), 100.0, delivery.clone(), script);
    bench.run_for(5).await;
    assert_eq!(bench.written(), 99);
    assert!(bench.target_problem().unwrap().message.ends_with("partition 0, offset 7)"));

    let bench = Bench::start((1, 100), 100.0, delivery, failing);
    bench.run_for(3600).await;
    assert!(bench.world.log().received <= 12, "an outage must not pull the queue into memory");
}

#[tokio::test(start_paused = true)]
async fn no_message_goes_past_a_set_up_error_even_with_no_order_to_keep() {
    let bench = Bench::start((1, 100), 10.0, json!({"ordering": "none"}), |ids| {
        if ids == [(0, 7)] { refuse(Fault::SetUp(down())) } else { accept(ids) }
    });
    bench.run_for(600).await;
    assert!(bench.written() <= 8, "only a message that was already received: {}", bench.written());
}
