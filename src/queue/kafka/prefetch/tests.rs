use rand::{Rng, SeedableRng, rngs::StdRng};

use super::*;
use crate::connect::{Claim, Origin};

const TICK: Duration = Duration::from_millis(100);
const VALUE: &[u8] = &[0; 2000];

/// Endless partitions, of which the broker sends one whole batch at a time, the lowest first.
struct Simulation {
    prefetch: Prefetch,
    now: Instant,
    batch: i64,
    /// The offset that librdkafka would fetch, and whether it is paused.
    fetchers: Vec<(i64, bool)>,
    /// Its broker is down.
    silent: Option<usize>,
    fetched: i64,
    delivered: Vec<i64>,
}

impl Simulation {
    fn new(partitions: usize, batch: i64) -> Self {
        let now = Instant::now();
        let mut prefetch = Prefetch::new(now);
        for partition in 0..partitions as i32 {
            prefetch.add(assignment(partition), 0, now);
        }
        let (fetchers, delivered) = (vec![(0, false); partitions], vec![0; partitions]);
        Self { prefetch, now, batch, fetchers, silent: None, fetched: 0, delivered }
    }

    fn steer(&mut self) {
        let plan = self.prefetch.plan(self.now);
        for (partitions, paused) in [(plan.pause, true), (plan.resume, false)] {
            for partition in partitions {
                self.fetchers[partition as usize].1 = paused;
            }
        }
        for (partition, offset) in plan.seek {
            self.fetchers[partition as usize].0 = offset;
        }
    }

    fn fetch_until_paused(&mut self) {
        self.steer();
        let count = self.fetchers.len();
        while let Some(index) = (0..count).find(|&at| !self.fetchers[at].1 && Some(at) != self.silent) {
            self.fetched += self.batch;
            for offset in self.fetchers[index].0..(self.fetchers[index].0 / self.batch + 1) * self.batch {
                self.prefetch.push(index as i32, &Record { offset, value: Some(VALUE), ..Record::default() });
                self.fetchers[index].0 = offset + 1;
                if self.prefetch.is_overflowing() {
                    break;
                }
            }
            self.steer();
        }
    }

    /// Takes and acknowledges a run, which must go on exactly where its partition left off.
    fn deliver(&mut self, max_messages: usize, except: &[i32]) -> usize {
        let (run, replan) = self.prefetch.take(Want { max_messages, max_bytes: usize::MAX, except }, self.now);
        let count = run.map_or(0, |Run { from, messages }| {
            let next = &mut self.delivered[from.partition as usize];
            assert!(messages.iter().map(|message| message.offset).eq(*next..*next + messages.len() as i64));
            assert_eq!(self.prefetch.lane(from.partition).unwrap().position(), *next);
            *next += messages.len() as i64;
            self.prefetch.acknowledge(&from, &messages);
            messages.len()
        });
        if replan {
            self.fetch_until_paused();
        }
        count
    }

    fn tick(&mut self) {
        self.now += TICK;
        self.fetch_until_paused();
    }

    fn total(&self) -> i64 {
        self.delivered.iter().sum()
    }
}

fn assignment(partition: i32) -> Assignment {
    Assignment { origin: Origin::default(), partition, claim: Claim::indefinite() }
}

#[test]
fn whatever_is_taken_blocked_or_given_back_no_message_is_lost_or_repeated() {
    for seed in 0..12 {
        let mut random = StdRng::seed_from_u64(seed);
        let partitions = random.random_range(1..20);
        let mut simulation = Simulation::new(partitions, random.random_range(1..2000));
        for _ in 0..150 {
            let except: Vec<_> = (0..partitions as i32).filter(|_| random.random_bool(0.5)).collect();
            let most = 1 << random.random_range(0..9);
            simulation.deliver(most, &except);
            simulation.tick();
            assert!(simulation.prefetch.bytes <= simulation.prefetch.ceiling() + 2 * VALUE.len(), "seed {seed}");
        }
        assert!(simulation.delivered.iter().all(|&count| count > 0), "seed {seed}");
    }
}

#[test]
fn at_a_trickle_every_partition_has_a_turn_in_little_memory_and_then_nothing_is_fetched() {
    let mut simulation = Simulation::new(64, 500);
    for _ in 0..20 {
        simulation.tick();
    }
    let fetched = simulation.fetched;
    for _ in 0..64 {
        assert_eq!(simulation.deliver(1, &[]), 1);
        simulation.tick();
        assert!(simulation.prefetch.bytes <= 3 << 20);
    }
    assert_eq!(simulation.delivered, [1; 64]);
    assert_eq!(simulation.fetched, fetched);
}

#[test]
fn at_full_speed_runs_are_full_and_little_is_fetched_twice() {
    for partitions in [1, 6, 64] {
        let mut simulation = Simulation::new(partitions, 250);
        let mut runs = 0;
        for _ in 0..40 {
            simulation.tick();
            runs += (0..20).filter(|_| simulation.deliver(125, &[]) > 0).count() as i64;
        }
        assert!(simulation.total() > runs * 110, "{partitions}: {} in {runs} runs", simulation.total());
        assert!(simulation.fetched < simulation.total() * 5 / 4, "{partitions}: {} fetched", simulation.fetched);
        let fair_share = simulation.total() / partitions as i64;
        assert!(simulation.delivered.iter().all(|&count| count > fair_share / 2), "{:?}", simulation.delivered);
    }
}

#[test]
fn the_budget_grows_as_soon_as_it_is_used_and_further_for_large_messages_and_then_shrinks() {
    for (size, most) in [(200, MAX_BUDGET), (1 << 20, LARGE_BUDGET.1)] {
        let (mut now, value) = (Instant::now(), vec![0; size]);
        let mut prefetch = Prefetch::new(now);
        prefetch.add(assignment(0), 0, now);
        for offset in 0..2 * most / size {
            prefetch.push(0, &Record { offset: offset as i64, value: Some(&value), ..Record::default() });
            prefetch.take(Want { max_messages: 1, max_bytes: 1, except: &[] }, now);
        }
        prefetch.plan(now);
        assert_eq!(prefetch.budget, most);
        for _ in 0..30 {
            now += BUDGET_WINDOW;
            prefetch.plan(now);
        }
        assert_eq!(prefetch.budget, MIN_BUDGET);
    }
}

#[test]
fn a_partition_whose_broker_is_down_holds_up_the_others_only_for_a_moment() {
    let mut simulation = Simulation::new(3, 250);
    simulation.silent = Some(1);
    for _ in 0..20 {
        simulation.tick();
        (0..10).for_each(|_| _ = simulation.deliver(125, &[]));
    }
    assert!(simulation.total() >= 15 * 10 * 125, "{}", simulation.total());
}

#[test]
fn a_blocked_partition_that_fills_the_pool_does_not_stop_another() {
    let mut simulation = Simulation::new(2, 5000);
    simulation.tick();
    let delivered: usize = (0..10).map(|_| simulation.deliver(100, &[0])).sum();
    assert!(delivered >= 500, "{delivered}");
}

#[test]
fn a_skip_moves_the_position_only_once_what_was_received_is_acknowledged() {
    let mut simulation = Simulation::new(1, 10);
    simulation.tick();
    let prefetch = &mut simulation.prefetch;
    let want = Want { max_messages: 5, max_bytes: usize::MAX, except: &[] };
    let Run { from, messages } = prefetch.take(want, simulation.now).0.unwrap();
    prefetch.skip_to(&from, 1_000_000);
    assert_eq!(prefetch.plan(simulation.now).seek, [(0, 1_000_000)]);
    assert_eq!(prefetch.lane(0).unwrap().position(), 0);
    prefetch.acknowledge(&from, &messages);
    assert_eq!((prefetch.lane(0).unwrap().position(), prefetch.bytes), (1_000_000, 0));
}

#[test]
fn an_acknowledgement_from_an_earlier_assignment_counts_for_nothing() {
    let (now, want) = (Instant::now(), Want { max_messages: 1, max_bytes: 1, except: &[] });
    let mut prefetch = Prefetch::new(now);
    let mut receive_first = || {
        prefetch.add(assignment(0), 0, now);
        prefetch.push(0, &Record::default());
        prefetch.take(want, now).0.unwrap()
    };
    let (earlier, _current) = (receive_first(), receive_first());
    prefetch.acknowledge(&earlier.from, &earlier.messages);
    assert!(!earlier.from.claim.is_held());
    assert_eq!(prefetch.lane(0).unwrap().position(), 0);
}
