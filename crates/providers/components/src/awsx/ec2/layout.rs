//! Divides a VPC's addresses among zones and subnets. A stack that is deployed relies on every address here, odd or not.

use std::fmt;
use std::net::Ipv4Addr;

use ipnet::Ipv4Net;

/// What a subnet is for. The order is the one in which a zone's subnets are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Public,
    Private,
    Isolated,
    /// Addresses that are kept free.
    Unused,
}

/// A range of addresses. While a layout is worked out, it may be misaligned or lie beyond the address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Block {
    start: u64,
    pub(super) mask: u8,
}

impl Block {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let net: Ipv4Net = text.parse().ok()?;
        Some(Self { start: u32::from(net.network()).into(), mask: net.prefix_len() })
    }

    pub(super) fn size(self) -> u64 {
        1 << 32_u8.saturating_sub(self.mask)
    }

    fn aligned(self) -> Self {
        Self { start: self.start / self.size() * self.size(), ..self }
    }

    fn end(self) -> u64 {
        self.aligned().start + self.size()
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        self.aligned().start < other.end() && other.aligned().start < self.end()
    }

    pub(super) fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end() <= self.end()
    }

    /// The block with `mask` that is `index` such blocks on from this one's start.
    fn nth(self, mask: u8, index: usize) -> Self {
        Self { start: self.start + Self { start: 0, mask }.size() * index as u64, mask }
    }

    /// The first aligned block with `mask` after this one.
    fn next(self, mask: u8) -> Self {
        Self { start: Self { start: self.end() - 1, mask }.end(), mask }
    }

    /// The fewest aligned blocks that fill the room between this one and a later one.
    pub(super) fn gaps_to(self, later: Self) -> Vec<Self> {
        let gap_at = |start| {
            let mut sizes = (0..=32).map(|mask| Self { start, mask });
            sizes.find(|gap| gap.aligned() == *gap && gap.end() <= later.start)
        };
        std::iter::successors(gap_at(self.end()), |gap| gap_at(gap.end())).collect()
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", Ipv4Addr::from(u32::try_from(self.start).unwrap_or(u32::MAX)), self.mask)
    }
}

/// The bits that it takes to tell `count` things apart.
pub(super) fn bits_for(count: usize) -> u8 {
    count.next_power_of_two().trailing_zeros() as u8
}

/// The share of each of `count` zones.
pub(super) fn zones(vpc: Block, mask: u8, count: usize) -> impl Iterator<Item = Block> {
    (0..count).map(move |index| vpc.nth(mask, index))
}

/// The `Auto` strategy: subnets follow one another in order, and those with no size share the zone evenly.
pub(super) fn auto(zone: Block, masks: &[Option<u8>]) -> Vec<Block> {
    let even = zone.mask + bits_for(masks.len());
    let mut blocks: Vec<Block> = Vec::new();
    for mask in masks.iter().map(|mask| mask.unwrap_or(even)) {
        blocks.push(blocks.last().map_or(zone.nth(mask, 0).aligned(), |last| last.next(mask)));
    }
    blocks
}

/// The `Legacy` strategy, for subnets in the order private, public, isolated.
pub(super) fn legacy(zone: Block, subnets: &[(Kind, Option<u8>)]) -> Vec<Block> {
    let widest = zone.mask + u8::from(subnets.len() > 1);
    let mut blocks: Vec<Block> = Vec::new();
    for group in subnets.chunk_by(|a, b| a.0 == b.0) {
        let base = blocks.last().map_or(zone, |last| last.nth(last.mask, 1));
        for (index, (kind, mask)) in group.iter().enumerate() {
            let usual = match kind {
                Kind::Private => 19,
                Kind::Public => 20,
                Kind::Isolated | Kind::Unused => 24,
            };
            let wanted = base.nth(mask.unwrap_or(widest.max(usual)), index);
            let in_the_way = blocks.last().filter(|last| last.overlaps(wanted));
            blocks.push(in_the_way.map_or(wanted, |last| last.next(wanted.mask)));
        }
    }
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    fn block(text: &str) -> Block {
        Block::parse(text).unwrap()
    }

    fn texts(blocks: Vec<Block>) -> Vec<String> {
        blocks.iter().map(Block::to_string).collect()
    }

    #[test]
    fn legacy_moves_a_larger_subnet_past_a_smaller_one() {
        let subnets = [(Kind::Private, Some(24)), (Kind::Public, None), (Kind::Isolated, None), (Kind::Isolated, None)];
        let expected = ["10.0.64.0/24", "10.0.80.0/20", "10.0.96.0/24", "10.0.97.0/24"];
        assert_eq!(texts(legacy(block("10.0.64.0/18"), &subnets)), expected);
    }

    #[test]
    fn auto_shares_a_zone_evenly_and_keeps_blocks_aligned() {
        let expected = ["10.0.0.0/24", "10.0.16.0/20", "10.0.32.0/20"];
        assert_eq!(texts(auto(block("10.0.0.0/18"), &[Some(24), None, None])), expected);
    }

    #[test]
    fn gaps_are_the_largest_blocks_that_fit() {
        let expected = ["10.0.1.0/24", "10.0.2.0/23", "10.0.4.0/22"];
        assert_eq!(texts(block("10.0.0.0/24").gaps_to(block("10.0.8.0/21"))), expected);
        assert_eq!(block("10.0.0.0/24").gaps_to(block("10.0.1.0/24")), []);
    }
}
