//! How much is left, and how old it is. Every call blocks.

use std::{collections::BTreeMap, mem, time::Duration};

use super::{
    Lock,
    lineage::topic_of,
    link::Link,
    native::Topic,
    peek::{Next, Peeks},
    retention::Forecast,
    survey::{Standing, Standings, Survey},
};
use crate::{
    connect::{Problem, waited_since},
    queue::Backlog,
};

/// Other consumers commit after the last message, and so stay behind the markers that follow it.
const MOST_TRAILING_MARKERS: i64 = 4;

#[derive(Default)]
pub struct Gauges {
    previous: Lock<Standings>,
    forecast: Lock<Forecast>,
    peeks: Lock<Peeks>,
}

/// The cluster's view, brought up to date with the partitions that we own.
struct Reading {
    topic: Topic,
    standings: Standings,
    /// Messages that we hold although retention has removed them.
    rescued: i64,
    /// The timestamp of the oldest message that we hold, by partition.
    in_hand: BTreeMap<i32, Option<i64>>,
}

impl Reading {
    fn take(survey: Survey<'_>, link: &Link) -> Result<Self, Problem> {
        let topic = survey.topic(|| !link.stopping.is_cancelled())?;
        let (mut standings, _) = survey.standings(&topic, &link.history)?;
        let (mut rescued, mut in_hand) = (0, BTreeMap::new());
        let mut prefetch = link.prefetch.lock();
        for (&partition, standing) in &mut standings {
            let mut reached = standing.committed.unwrap_or(standing.start);
            if let Some(lane) = prefetch.lane(partition).filter(|lane| topic_of(&lane.from.origin.topic_id) == topic.id)
            {
                reached = lane.next;
                standing.position = lane.position().max(standing.start);
                rescued += (lane.next.min(standing.start) - lane.position()).max(0);
                in_hand.extend(lane.oldest().map(|(_, timestamp)| (partition, timestamp)));
            }
            link.history.lock().note_gap(partition, reached, standing.start);
        }
        Ok(Self { topic, standings, rescued, in_hand })
    }
}

impl Gauges {
    pub fn backlog(&self, survey: Survey<'_>, link: &Link) -> Result<Backlog, Problem> {
        let Reading { topic, mut standings, rescued, in_hand } = Reading::take(survey, link)?;
        let out_of_reach = survey.missing_leaders(&topic);
        if let Some(problem) = link.problem().or_else(|| out_of_reach.clone().filter(|_| standings.is_empty())) {
            return Err(problem);
        }
        let mut resting = mem::replace(&mut *self.previous.lock(), standings.clone());
        resting.retain(|partition, then| {
            let is_near_end = (1..=MOST_TRAILING_MARKERS).contains(&then.lag());
            is_near_end && standings.get(partition) == Some(then) && !in_hand.contains_key(partition)
        });
        // A user who only watches the group may not be allowed to read, and then the markers count.
        let peeked = self.peeks.lock().look(survey.settings, &topic.id, &resting).unwrap_or_default();
        for (_, standing) in standings.iter_mut().filter(|(key, _)| peeked.get(key) == Some(&Next::Nothing)) {
            standing.position = standing.end;
        }
        let left: i64 = standings.values().map(Standing::lag).sum();
        let retention_warning = self.forecast.lock().update(survey, &standings);
        let history = link.history.lock();
        Ok(Backlog {
            depth: Some((left + rescued) as u64),
            partitions: Some(survey.settings.partitions(topic.partitions)?.len() as u32),
            out_of_reach,
            expired: history.expired,
            truncation: history.truncation.clone(),
            retention_warning,
        })
    }

    pub fn oldest_age(&self, survey: Survey<'_>, link: &Link) -> Result<Duration, Problem> {
        let Reading { topic, mut standings, in_hand, .. } = Reading::take(survey, link)?;
        survey.missing_leaders(&topic).map_or(Ok(()), Err)?;
        standings.retain(|partition, standing| standing.lag() > 0 && !in_hand.contains_key(partition));
        let peeked = self.peeks.lock().look(survey.settings, &topic.id, &standings)?;
        let elsewhere =
            peeked.into_values().map(|next| if let Next::Message { timestamp } = next { timestamp } else { None });
        Ok(in_hand.into_values().chain(elsewhere).flatten().min().map_or(Duration::ZERO, waited_since))
    }
}
