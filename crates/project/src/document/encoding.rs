//! From the bytes of a file to text with `\n` line ends, and back to the same kind of bytes.

use super::Position;
use super::parse::Fault;

/// How a file was saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Encoding {
    charset: Charset,
    bom: bool,
    line_end: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Charset {
    Utf8,
    Utf16Le,
    Utf16Be,
}

const BOM: char = '\u{feff}';

impl Encoding {
    pub(super) fn decode(bytes: Vec<u8>) -> Result<(String, Self), Fault> {
        let charset = match bytes[..] {
            [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
                return Err(Fault::new(end_of(""), "the file is saved as UTF-32").help("save it as UTF-8"));
            }
            [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => Charset::Utf16Le,
            [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => Charset::Utf16Be,
            _ => Charset::Utf8,
        };
        let mut text = match charset {
            Charset::Utf8 => String::from_utf8(bytes).map_err(|error| {
                let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                invalid(&String::from_utf8_lossy(valid), "UTF-8")
            })?,
            Charset::Utf16Le => from_utf16(&bytes, u16::from_le_bytes)?,
            Charset::Utf16Be => from_utf16(&bytes, u16::from_be_bytes)?,
        };
        let bom = text.starts_with(BOM);
        text.drain(..text.len() - text.trim_start_matches(BOM).len());
        let line_end = match text.find(['\r', '\n']).map(|at| &text[at..]) {
            Some(rest) if rest.starts_with('\r') && rest.trim_start_matches('\r').starts_with('\n') => "\r\n",
            Some(rest) if rest.starts_with('\r') => "\r",
            _ => "\n",
        };
        if text.contains('\r') {
            text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n");
        }
        // The parser takes a NUL for the end of the file, and would silently drop the rest.
        if let Some(at) = text.find('\0') {
            return Err(Fault::new(end_of(&text[..at]), "the file holds a NUL character").help("remove it"));
        }
        Ok((text, Self { charset, bom, line_end }))
    }

    pub(super) fn encode(self, text: &str) -> Vec<u8> {
        let mut text = text.replace('\n', self.line_end);
        if self.bom {
            text.insert(0, BOM);
        }
        match self.charset {
            Charset::Utf8 => text.into_bytes(),
            Charset::Utf16Le => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Charset::Utf16Be => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Fault> {
    let (pairs, rest) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| invalid(&text, "UTF-16"))?);
    }
    if rest.is_empty() { Ok(text) } else { Err(invalid(&text, "UTF-16")) }
}

fn invalid(valid_part: &str, charset: &str) -> Fault {
    Fault::new(end_of(valid_part), format!("the file is not valid {charset}"))
        .help("save it as UTF-8; older code pages such as Windows-1252 cannot be told apart")
}

/// The position just after `text`.
fn end_of(text: &str) -> Position {
    let last_line = text.rsplit('\n').next().unwrap_or_default();
    Position { line: text.matches('\n').count() as u32 + 1, column: last_line.chars().count() as u32 + 1 }
}
