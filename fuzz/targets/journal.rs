//! Any journal beside a checkpoint is refused, or replays to a state that passes the integrity check.
#![no_main]

use purlin_state::store::{Condition, Store};
use purlin_state::testing::{self, MemoryStore};

const CHECKPOINT: &[u8] = include_bytes!("../../crates/state/tests/fixtures/interrupted/dev.json");

/// No fuzzer guesses a checksum, so a line that starts with its body is given the right one.
fn with_checksum(line: &[u8]) -> Vec<u8> {
    match line.strip_suffix(b"\n") {
        Some(body @ [b'{', ..]) => [format!("{:08x} ", crc32fast::hash(body)).as_bytes(), line].concat(),
        _ => line.to_vec(),
    }
}

async fn replay(journal: Vec<u8>) {
    let store = MemoryStore::like_folder();
    let files = [
        (".pulumi/stacks/shop/dev.json", CHECKPOINT.into()),
        (".pulumi/purlin/journals/shop/dev/0000000000.journal", journal.into()),
    ];
    for (key, bytes) in files {
        store.put(key, bytes, Condition::Always).await.unwrap();
    }
    let (backend, stack) = testing::open(&store, "shop", "dev").await.unwrap();
    if let Ok(reading) = backend.read(&stack).await {
        reading.state.snapshot.verify().unwrap();
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let journal = bytes.split_inclusive(|byte| *byte == b'\n').flat_map(with_checksum).collect();
    tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(replay(journal));
});
