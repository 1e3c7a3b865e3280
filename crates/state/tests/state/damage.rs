//! Seeded damage to a journal.

use super::*;

const JOURNAL: &str = include_str!("../fixtures/interrupted/0000000000.journal");
const CHECKSUM: usize = "00000000 ".len();

/// The journal's lines, without their checksums, after a few edits that mostly leave them JSON.
fn edited(rng: &mut fastrand::Rng) -> Vec<String> {
    const SCALARS: [&str; 7] = ["0", "1", "2", "-1", "18446744073709551615", "null", "\"\""];
    let is_punctuation = |c: char| "{}[],".contains(c);
    let mut lines: Vec<String> = JOURNAL.lines().map(|line| line[CHECKSUM..].to_owned()).collect();
    for _ in 0..rng.usize(1..4) {
        let (one, other) = (rng.usize(..lines.len()), rng.usize(..lines.len()));
        let mut pieces: Vec<&str> = lines[one].split_inclusive(is_punctuation).collect();
        let place = rng.usize(..pieces.len());
        lines[one] = match rng.u8(..5) {
            0 => lines[other].clone(),
            1 => lines[one].replace("Disk::new", "Disk::next").replace("\"custom\"", "\"delete\""),
            2 => lines[one].replacen(SCALARS[rng.usize(..3)], SCALARS[rng.usize(..SCALARS.len())], rng.usize(1..3)),
            3 if pieces.len() > 1 => {
                pieces.remove(place);
                pieces.concat()
            }
            _ => {
                pieces.insert(
                    place,
                    rng.choice(lines[other].split_inclusive(is_punctuation).collect::<Vec<_>>()).unwrap(),
                );
                pieces.concat()
            }
        };
    }
    lines
}

async fn replay(journal: &[u8]) -> purlin_model::Result<Snapshot> {
    let store = MemoryStore::like_folder();
    put(&store, CHECKPOINT, include_bytes!("../fixtures/interrupted/dev.json")).await;
    put(&store, ".pulumi/purlin/journals/shop/dev/0000000000.journal", journal).await;
    let (backend, stack) = open(&store).await;
    Ok(backend.read(&stack).await?.state.snapshot)
}

#[tokio::test]
async fn any_lines_with_right_checksums_are_refused_or_replay_to_a_whole_state() {
    let mut accepted = 0;
    for seed in 0..1000 {
        let lines = edited(&mut fastrand::Rng::with_seed(seed));
        let journal: String =
            lines.iter().map(|line| format!("{:08x} {line}\n", crc32fast::hash(line.as_bytes()))).collect();
        if let Ok(snapshot) = replay(journal.as_bytes()).await {
            assert!(snapshot.verify().is_ok(), "seed {seed}");
            accepted += 1;
        }
    }
    assert!((50..950).contains(&accepted), "the edits do not test both outcomes: {accepted} were accepted");
}

#[tokio::test]
async fn a_changed_byte_before_the_last_line_is_always_refused() {
    let last_line = JOURNAL.trim_end().rfind('\n').unwrap();
    for seed in 0..500 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut journal = JOURNAL.as_bytes().to_vec();
        journal[rng.usize(..last_line)] ^= rng.u8(1..);
        assert!(replay(&journal).await.is_err(), "seed {seed}");
    }
}
