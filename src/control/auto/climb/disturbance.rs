//! What moves the readings besides the drain: noise, and other traffic that wanders.

use super::MOST_READINGS;

/// The share of the noise that is added after the window.
const JITTER: f64 = 0.17;
/// The periods for which other traffic keeps its course, and for which rough traffic keeps its level.
const COURSE_LASTS: f64 = 6.0;
const LEVEL_LASTS: f64 = 20.0;
/// Stands for a level that is not known at all.
const ANY_LEVEL: f64 = 1000.0;

/// How other traffic moves.
#[derive(Clone, Copy)]
pub struct Traffic {
    /// Its standard deviation, in multiples of the noise of one scrape.
    pub size: f64,
    is_rough: bool,
    pub odds: f64,
}

impl Traffic {
    pub const GUESSES: [Self; 5] = [
        Self { size: 0.2, is_rough: false, odds: 1.0 },
        Self { size: 1.0, is_rough: false, odds: 0.4 },
        Self { size: 4.0, is_rough: false, odds: 0.2 },
        Self { size: 16.0, is_rough: false, odds: 0.1 },
        Self { size: 6.0, is_rough: true, odds: 0.05 },
    ];

    /// The covariance of two readings that are `apart` periods apart, for a noise of 1.
    fn covariance(self, apart: f64, window: f64) -> f64 {
        let correlation = if self.is_rough {
            (-apart.hypot(window / 2.0) / LEVEL_LASTS).exp()
        } else {
            let apart = apart / COURSE_LASTS.hypot(window / 3.0);
            (1.0 + apart) * (-apart).exp()
        };
        let noise = (window - apart).max(0.0) + if apart == 0.0 { JITTER } else { 0.0 };
        ANY_LEVEL + self.size.powi(2) * correlation + noise / window.powi(2)
    }
}

pub type Series = [f64; MOST_READINGS];

/// Turns a series into one whose disturbances are independent and of one size, so that least
/// squares applies. It holds the Cholesky factor of their covariance.
pub struct Whitener {
    factor: [Series; MOST_READINGS],
    length: usize,
}

impl Whitener {
    /// For readings at `times`, behind a `window`, both in periods.
    pub fn new(times: &[f64], window: f64, traffic: Traffic) -> Self {
        let mut factor = [Series::default(); MOST_READINGS];
        for i in 0..times.len() {
            for j in 0..=i {
                let rest = traffic.covariance(times[i] - times[j], window.max(1.0)) - dot(&factor[i][..j], &factor[j]);
                factor[i][j] = if i == j { rest.max(1e-12).sqrt() } else { rest / factor[j][j] };
            }
        }
        Self { factor, length: times.len() }
    }

    pub fn whiten(&self, series: &[f64]) -> Series {
        let mut white = Series::default();
        for (i, value) in series.iter().enumerate() {
            white[i] = (value - series[0] - dot(&white[..i], &self.factor[i])) / self.factor[i][i];
        }
        white
    }

    /// The logarithm of the factor by which whitening shrinks volumes.
    pub fn log_shrinkage(&self) -> f64 {
        (0..self.length).map(|i| self.factor[i][i].ln()).sum()
    }
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
