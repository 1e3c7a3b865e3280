//! The sizes that Fargate offers.

/// CPU units, and the least memory, the most, and the step between, in MiB.
const OFFERS: [(u32, u32, u32, usize); 8] = [
    (256, 512, 512, 1),
    (256, 1024, 2048, 1024),
    (512, 1024, 4096, 1024),
    (1024, 2048, 8192, 1024),
    (2048, 4096, 16384, 1024),
    (4096, 8192, 30720, 1024),
    (8192, 16384, 61440, 4096),
    (16384, 32768, 122_880, 8192),
];

/// The smallest CPU and memory that cover the needs, if any do.
pub(super) fn smallest(cpu: f64, memory: f64) -> Option<(u32, u32)> {
    let mut sizes = OFFERS
        .into_iter()
        .flat_map(|(cpu, least, most, step)| (least..=most).step_by(step).map(move |each| (cpu, each)));
    sizes.find(|size| f64::from(size.0) >= cpu && f64::from(size.1) >= memory)
}

#[cfg(test)]
mod tests {
    use super::smallest;

    #[test]
    fn a_task_gets_the_smallest_size_that_covers_it() {
        assert_eq!(smallest(0.0, 0.0), Some((256, 512)));
        assert_eq!(smallest(128.0, 513.0), Some((256, 1024)));
        assert_eq!(smallest(128.0, 3000.0), Some((512, 3072)));
        assert_eq!(smallest(8000.0, 17000.0), Some((8192, 20480)));
        assert_eq!(smallest(16385.0, 0.0), None);
    }
}
