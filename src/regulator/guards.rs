//! Hard limits beside the controller, each with its own hysteresis.

use crate::api::Guard;

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    /// Holds the drain, but has seen no trouble: its first reading only has to be within `pauseAbove`.
    Unread,
    Clear,
    Tripped,
}

#[derive(Clone, Debug)]
struct Watch {
    guard: Guard,
    state: State,
    reading: Option<f64>,
}

impl Watch {
    fn read(&mut self, reading: Option<f64>) {
        let (pause_above, resume_below) = (self.guard.pause_above, self.guard.resume_below());
        // A count or a lag that rests on the limit must not hold for ever where it cannot fall further.
        let must_fall = self.state == State::Tripped && resume_below < pause_above;
        let is_low = |value: f64| value < resume_below || (value == 0.0 && resume_below == 0.0);
        let within = |value: f64| value.is_finite() && if must_fall { is_low(value) } else { value <= pause_above };
        self.state = if reading.is_some_and(within) { State::Clear } else { State::Tripped };
        self.reading = reading;
    }
}

#[derive(Clone, Debug, Default)]
pub struct Guards(Vec<Watch>);

impl Guards {
    /// A guard that keeps its name and its source keeps its reading, under its new limits.
    pub fn edit(&mut self, guards: &[Guard]) {
        let watch = |guard: &Guard| {
            let mut watch = Watch { guard: guard.clone(), state: State::Unread, reading: None };
            match self.0.iter().find(|old| old.guard.name == guard.name && old.state != State::Unread) {
                Some(old) if old.guard.source() == guard.source() => {
                    watch.state = old.state;
                    watch.read(old.reading);
                }
                _ => {}
            }
            watch
        };
        self.0 = guards.iter().map(watch).collect();
    }

    pub fn read(&mut self, name: &str, reading: Option<f64>) {
        if let Some(watch) = self.0.iter_mut().find(|watch| watch.guard.name == name) {
            watch.read(reading);
        }
    }

    /// Whether a guard stops the drain, as one does that is yet to be read.
    pub fn hold(&self) -> bool {
        self.0.iter().any(|watch| watch.state != State::Clear)
    }

    /// The guards that have been found too high, or lost.
    pub fn tripped(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|watch| watch.state == State::Tripped).map(|watch| watch.guard.name.as_str())
    }
}
