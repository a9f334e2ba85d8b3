//! The CSV file: a row for each run, and a column for each result that any run printed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, Write};

use super::journal::Outcome;
use super::plan::Plan;

const OWN_COLUMNS: [&str; 4] = ["run", "seed", "status", "error"];

pub fn write(plan: &Plan, outcomes: &BTreeMap<usize, Outcome>, to: impl Write) -> io::Result<()> {
    let mut seen = HashSet::new();
    let printed = outcomes.values().flat_map(|it| &it.results).map(|(name, _)| name.as_str());
    let results: Vec<&str> = printed.filter(|&name| seen.insert(name)).collect();

    let mut taken = HashSet::from(OWN_COLUMNS.map(String::from));
    let mut heading = |name: &str, prefix: &str| {
        let mut names =
            std::iter::successors(Some(name.to_owned()), |it| Some(format!("{prefix}.{it}")));
        names.find(|name| taken.insert(name.clone())).expect("names are endless")
    };
    let mut headings = vec!["run".to_owned()];
    headings.extend(plan.names().map(|name| heading(name, "param")));
    headings.extend(["seed", "status"].map(String::from));
    headings.extend(results.iter().map(|name| heading(name, "result")));
    headings.push("error".to_owned());

    let rows = outcomes.values().map(|Outcome { run, error, results: own, .. }| {
        let own: HashMap<_, _> = own.iter().map(|(name, value)| (&**name, &**value)).collect();
        let mut row = vec![run.to_string()];
        row.extend(plan.values(*run).map(String::from));
        row.extend([
            plan.seed(*run).to_string(),
            if error.is_some() { "failed" } else { "ok" }.into(),
        ]);
        row.extend(results.iter().map(|name| own.get(name).copied().unwrap_or_default().into()));
        row.push(error.clone().unwrap_or_default());
        row
    });
    baf_runtime::data::write_csv([headings].into_iter().chain(rows), to)
}
