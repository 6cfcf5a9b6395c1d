//! Reads the JSON Lines that `run --record` writes, for `replay` and `tune`.

use std::io::{BufRead, Read};

use anyhow::{Context as _, ensure};

use crate::regulator::Sample;

const LONGEST_LINE: u64 = 1 << 20;

/// Hands each sample of a recording to `take` as soon as its line has arrived.
pub fn read_samples(mut input: impl BufRead, mut take: impl FnMut(Sample) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let mut line = String::new();
    for number in 1_u64.. {
        line.clear();
        let place = || format!("line {number} of the samples");
        let length = input.by_ref().take(LONGEST_LINE).read_line(&mut line).with_context(place)?;
        if length == 0 {
            break;
        }
        ensure!((length as u64) < LONGEST_LINE, "{} is longer than 1 MiB", place());
        let text = line.trim_start_matches('\u{feff}').trim();
        if !text.is_empty() {
            parse(text).and_then(&mut take).with_context(place)?;
        }
    }
    Ok(())
}

fn parse(line: &str) -> anyhow::Result<Sample> {
    let mut json = serde_json::Deserializer::from_str(line);
    let sample = serde_path_to_error::deserialize(&mut json)?;
    json.end()?;
    Ok(sample)
}
