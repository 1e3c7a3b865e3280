//! Seeded histories of random programs, edits, options, provider failures and crashes.
//!
//! `PURLIN_SIMULATION_SEEDS=FIRST..END` picks the cases. A failure names its seed and prints its history.

mod history;
mod oracle;
mod programs;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

fn seeds() -> Range<u64> {
    match std::env::var("PURLIN_SIMULATION_SEEDS") {
        Ok(range) => {
            let (first, end) = range.split_once("..").expect("write the seeds as FIRST..END");
            first.parse().unwrap()..end.parse().unwrap()
        }
        Err(_) if std::env::var("PURLIN_TEST_TIER").is_ok_and(|tier| tier == "full") => 0..1_000,
        Err(_) => 0..400,
    }
}

#[test]
fn no_history_loses_or_wrongly_deletes_an_object() {
    let each = seeds().filter_map(|seed| {
        let mut log = Vec::new();
        catch_unwind(AssertUnwindSafe(|| history::play(seed, &mut log))).is_err().then_some((seed, log))
    });
    let failures: Vec<_> = each.take(20).collect();
    if let Some((seed, log)) = failures.iter().min_by_key(|(_, log)| log.len()) {
        let seeds: Vec<_> = failures.iter().map(|(seed, _)| seed).collect();
        panic!("seeds {seeds:?} fail. The shortest history is that of {seed}:\n{}", log.join("\n"));
    }
}
