//! The runs of a sweep: every combination of the `--vary` values once, and then again for each
//! further seed. So more `--seeds` only add runs, and a run's seed follows from its number.

use std::collections::BTreeSet;
use std::str::FromStr;

use serde_json::{Value, json};

use crate::cli::Sweep;
use crate::{Failure, Result};

const MOST_RUNS: usize = 1_000_000;

pub struct Plan {
    varied: Vec<(String, Vec<String>)>,
    combinations: usize,
    count: usize,
    first_seed: i64,
    shard: Option<Shard>,
}

/// Shard `n` of `n` is shard 0, so a job array may count from either end.
#[derive(Clone, Copy)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Shard, Self::Err> {
        let parse = || {
            let (index, count) = text.split_once('/')?;
            Some(Shard { index: index.parse().ok()?, count: count.parse().ok()? })
        };
        let shard = parse().filter(|shard| shard.count > 0 && shard.index <= shard.count);
        shard.ok_or("expected I/N, such as 3/8, with I no more than N")
    }
}

impl Plan {
    pub fn new(args: &Sweep) -> Result<Plan> {
        let mut varied: Vec<(String, Vec<String>)> = Vec::new();
        for (name, list) in &args.vary {
            let values: Vec<_> = list.split(',').map(|value| value.trim().to_owned()).collect();
            let mut earlier =
                varied.iter().map(|it| &it.0).chain(args.program.set.iter().map(|it| &it.0));
            let misuse = |cause| Failure::Usage(format!("in `--vary {name}={list}`: {cause}"));
            if earlier.any(|earlier| is_same_parameter(earlier, name)) {
                return Err(misuse(format!(
                    "`{name}` has a value already; give them all in one list"
                )));
            }
            let mut seen = BTreeSet::new();
            if let Some(twice) = values.iter().find(|&value| !seen.insert(value)) {
                return Err(misuse(format!("`{twice}` is listed twice")));
            }
            varied.push((name.clone(), values));
        }
        let combinations = varied.iter().map(|it| it.1.len()).fold(1, usize::saturating_mul);
        let count = combinations.saturating_mul(args.seeds.get());
        if count > MOST_RUNS {
            return Err(Failure::Usage(format!(
                "these values and seeds make {count} runs, and the limit is {MOST_RUNS}"
            )));
        }
        Ok(Plan { varied, combinations, count, first_seed: args.execution.seed, shard: args.shard })
    }

    /// This shard's.
    pub fn runs(&self) -> impl Iterator<Item = usize> {
        (0..self.count).filter(|&run| self.shard_has(run))
    }

    /// Each round of combinations starts one shard further on, so that slow ones are shared out.
    pub fn shard_has(&self, run: usize) -> bool {
        self.shard.is_none_or(|Shard { index, count }| {
            let is_aligned = self.combinations.is_multiple_of(count);
            let turn = run + if is_aligned { run / self.combinations } else { 0 };
            turn % count == index % count
        })
    }

    pub fn combination(&self, run: usize) -> usize {
        run % self.combinations
    }

    pub fn seed(&self, run: usize) -> i64 {
        self.first_seed.wrapping_add(run as i64)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.varied.iter().map(|(name, _)| name.as_str())
    }

    /// The last name's value changes fastest.
    pub fn values(&self, run: usize) -> impl Iterator<Item = &str> {
        let mut stride = self.combinations;
        self.varied.iter().map(move |(_, values)| {
            stride /= values.len();
            values[run / stride % values.len()].as_str()
        })
    }

    pub fn all_values(&self) -> impl Iterator<Item = (String, String)> {
        let pairs = self.varied.iter().flat_map(|(name, all)| all.iter().map(move |it| (name, it)));
        pairs.map(|(name, value)| (name.clone(), value.clone()))
    }

    /// All that a run's results depend on, besides its number.
    pub fn description<'a>(&self, args: &Sweep, sources: impl Iterator<Item = &'a str>) -> Value {
        let sum = |text: &str| crate::products::checksum(text.as_bytes());
        json!({
            "sources": sources.map(sum).collect::<Vec<_>>(),
            "--vary": self.varied,
            "--set": args.program.set,
            "--agent": args.program.agent,
            "--seed": self.first_seed,
        })
    }
}

/// A name is `field` or `Class.field`.
fn is_same_parameter(a: &str, b: &str) -> bool {
    a.rsplit('.').zip(b.rsplit('.')).all(|(a, b)| a == b)
}
