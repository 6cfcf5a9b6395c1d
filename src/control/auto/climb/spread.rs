//! The distribution of a factor, to about 2%: a histogram, since sorting would take most of a climb's time.

const BINS: usize = 512;
/// The bins reach from 2^-8 to 2^8.
const BINS_PER_DOUBLING: f32 = 32.0;

pub struct Spread([f64; BINS]);

impl Spread {
    /// Takes factors with weights that add up to 1.
    pub fn of(factors: impl Iterator<Item = (f64, f64)>) -> Self {
        let mut bins = [0.0; BINS];
        for (factor, weight) in factors {
            let bin = (factor as f32).log2() * BINS_PER_DOUBLING + BINS as f32 / 2.0;
            bins[(bin as usize).min(BINS - 1)] += weight;
        }
        Self(bins)
    }

    /// The factor that the true one is below with this `chance`.
    pub fn quantile(&self, chance: f64) -> f64 {
        let mut below = 0.0;
        let bin = self.0.iter().take_while(|weight| {
            below += **weight;
            below < chance
        });
        f64::from(((bin.count() as f32 - BINS as f32 / 2.0) / BINS_PER_DOUBLING).exp2())
    }
}
