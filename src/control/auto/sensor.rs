//! A guess at how the metric is made: the load, averaged over a window that ended a while ago.

/// The windows that are tried, in periods of the metric.
const WINDOWS: [f64; 18] =
    [0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 12.0, 16.0, 20.0, 24.0, 30.0, 40.0, 48.0, 60.0];
/// The step between the delays that are tried, in periods.
const DELAY_STEP: f64 = 0.25;
const LONGEST_DELAY: u8 = 32;
// The odds of a sensor before any evidence, against one with a window of 1 to 4 periods and a delay of up to 3.
const INSTANT: f64 = 0.3;
const LONG: f64 = 0.025;
const VERY_LATE: f64 = 0.25;
/// A metric that is read several times for each scrape is seldom several scrapes late. These are the
/// odds for each period by which its delay passes both one scrape and three readings.
const LATE_FOR_ITS_READINGS: f64 = 0.17;
/// Noise that lasted longer than this allows would be a wandering background, which must be answered.
const MOST_OVERLAP: f64 = 0.72;
/// Beyond this many periods, a window smooths so much that noise taken for a change would swing the rate.
const LONG_WINDOW: f64 = 12.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sensor {
    delay: u8,
    window: u8,
}

impl Sensor {
    /// A coarse grid, with the odds of each guess. [`Sensor::neighbours`] refines it.
    pub fn first_guesses() -> impl Iterator<Item = (Self, f64)> {
        let grid = [0, 2, 4, 8, 12, 16].into_iter().flat_map(|delay| [2, 4, 5, 6].map(|window| (delay, window)));
        let rarer = [(0, 0), (4, 0), (6, 2), (6, 5), (1, 8), (4, 8), (10, 8), (4, 10)];
        // A long window that is not guessed at is not found later, so nearly all are.
        let long = [11, 12, 13, 14, 15, 17].map(|window| (1, window));
        grid.chain(rarer)
            .chain(long)
            .map(|(delay, window)| Self { delay, window })
            .map(|guess| (guess, guess.odds(1.0)))
    }

    /// A fine grid, sorted by window.
    pub fn grid() -> impl Iterator<Item = Self> {
        fn cross(windows: &'static [u8], delays: &'static [u8]) -> impl Iterator<Item = Sensor> {
            windows.iter().flat_map(move |&window| delays.iter().map(move |&delay| Sensor { delay, window }))
        }
        let short = cross(&[0, 2, 4, 5, 6, 8], &[0, 1, 2, 3, 4, 6, 8, 10, 12, 14, 16]);
        short.chain(cross(&[9, 10, 11, 12, 13, 14, 15, 17], &[0, 2, 4, 8, 12, 16]))
    }

    pub fn neighbours(self) -> impl Iterator<Item = Self> {
        [(-1, 0), (1, 0), (0, -1), (0, 1)].into_iter().filter_map(move |(later, wider)| {
            let delay = self.delay.checked_add_signed(later).filter(|delay| *delay <= LONGEST_DELAY)?;
            let window = self.window.checked_add_signed(wider).filter(|window| usize::from(*window) < WINDOWS.len())?;
            Some(Self { delay, window })
        })
    }

    /// How likely this one is before any evidence, if the metric is read every `interval` periods.
    pub fn odds(self, interval: f64) -> f64 {
        let window = match self.window() {
            ..1.0 => INSTANT,
            ..=4.0 => 1.0,
            _ => LONG,
        };
        let delay = if self.delay() > 3.0 { VERY_LATE } else { 1.0 };
        window * delay * LATE_FOR_ITS_READINGS.powf((self.delay().min(3.0) - (3.0 * interval).max(1.0)).max(0.0))
    }

    pub fn is_like(self, other: Self) -> bool {
        (self.delay() - other.delay()).abs() <= 0.5 && (self.lag() - other.lag()).abs() <= 0.5 + 0.2 * self.lag()
    }

    /// In periods.
    pub fn delay(self) -> f64 {
        f64::from(self.delay) * DELAY_STEP
    }

    /// In periods.
    pub fn window(self) -> f64 {
        WINDOWS[usize::from(self.window)]
    }

    /// Periods from the middle of the window to the reading.
    pub fn lag(self) -> f64 {
        self.delay() + self.window() / 2.0
    }

    /// The share of one reading's window that the next one has too, and so of its noise.
    pub fn overlap(self) -> f64 {
        (1.0 - 1.0 / self.window()).clamp(0.0, if self.window() > LONG_WINDOW { 1.0 } else { MOST_OVERLAP })
    }

    /// The share of a reading's noise, as a variance, that the last reading did not foretell.
    pub fn freshness(self) -> f64 {
        1.0 - self.overlap().powi(2)
    }
}
