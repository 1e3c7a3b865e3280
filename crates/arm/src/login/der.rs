//! As much of ASN.1's basic encoding as a PFX file needs, including the indefinite lengths that Java tools write.

const CONSTRUCTED: u8 = 0x20;
const MAX_DEPTH: usize = 32;

/// The bytes are not what was expected.
#[derive(Debug)]
pub(super) struct Malformed;

/// One tagged value.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    tag: u8,
    pub(super) content: &'a [u8],
    /// With its tag and length.
    pub(super) whole: &'a [u8],
}

impl<'a> Node<'a> {
    /// The value at the start of `bytes`.
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self, Malformed> {
        Self::at_depth(bytes, 0).ok_or(Malformed)
    }

    fn at_depth(bytes: &'a [u8], depth: usize) -> Option<Self> {
        let &[tag, first, ref rest @ ..] = bytes else { return None };
        let (start, length, trailer) = match usize::from(first) {
            short @ ..0x80 => (2, short, 0),
            0x80 if depth < MAX_DEPTH => {
                let mut length = 0;
                while !rest.get(length..)?.starts_with(&[0, 0]) {
                    length += Self::at_depth(&rest[length..], depth + 1)?.whole.len();
                }
                (2, length, 2)
            }
            long @ 0x81..=0x83 => (2 + long - 0x80, big_endian(rest.get(..long - 0x80)?), 0),
            _ => return None,
        };
        Some(Self { tag, content: bytes.get(start..start + length)?, whole: bytes.get(..start + length + trailer)? })
    }

    pub(super) fn children(self) -> Result<Vec<Node<'a>>, Malformed> {
        let (mut children, mut rest) = (Vec::new(), self.content);
        while !rest.is_empty() {
            let child = Self::parse(rest)?;
            rest = &rest[child.whole.len()..];
            children.push(child);
        }
        Ok(children)
    }

    /// The first `N` children.
    pub(super) fn fields<const N: usize>(self) -> Result<[Node<'a>; N], Malformed> {
        self.children()?.first_chunk().copied().ok_or(Malformed)
    }

    /// The bytes of an octet string, which may come in pieces.
    pub(super) fn octets(self) -> Result<Vec<u8>, Malformed> {
        if self.tag & CONSTRUCTED == 0 {
            return Ok(self.content.to_vec());
        }
        Ok(self.children()?.iter().flat_map(|piece| piece.content).copied().collect())
    }

    pub(super) fn is_sequence(self) -> bool {
        self.tag == 0x30
    }

    /// A non-negative integer below 2^24.
    pub(super) fn count(self) -> Result<usize, Malformed> {
        if self.content.len() <= 3 { Ok(big_endian(self.content)) } else { Err(Malformed) }
    }

    /// An object identifier, in dotted form.
    pub(super) fn oid(self) -> String {
        let mut arcs = self
            .content
            .split_inclusive(|byte| byte & 0x80 == 0)
            .map(|bytes| bytes.iter().fold(0u64, |arc, byte| arc << 7 | u64::from(byte & 0x7f)));
        let first = arcs.next().unwrap_or_default();
        let arcs: Vec<_> = [first / 40, first % 40].into_iter().chain(arcs).map(|arc| arc.to_string()).collect();
        arcs.join(".")
    }
}

fn big_endian(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |value, &byte| value << 8 | usize::from(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_indefinite_lengths_and_strings_in_pieces() {
        let bytes = [0x30, 0x80, 0x24, 0x80, 4, 1, b'a', 4, 1, b'b', 0, 0, 2, 2, 8, 0, 0, 0];
        let [text, number] = Node::parse(&bytes).unwrap().fields().unwrap();
        assert_eq!((text.octets().unwrap(), number.count().unwrap()), (b"ab".to_vec(), 2048));
        assert!((0..bytes.len()).all(|end| Node::parse(&bytes[..end]).is_err()));
    }
}
