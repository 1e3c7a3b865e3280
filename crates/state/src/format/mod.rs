//! Pulumi's checkpoint and export documents. Versions 1 to 4 differ only in which fields may appear.

mod deployment;
mod resource;

use std::borrow::Cow;

use purlin_model::{Diagnostic, Result};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{error::Category, value::RawValue};

use self::deployment::Deployment;
pub(crate) use self::resource::{Operation, Resource};
use crate::{StackId, State, compression, json, token::Token};

const STAMP_FORMAT: u32 = 1;

type Fields = serde_json::Map<String, serde_json::Value>;

/// What a document held that purlin has no use for, by level.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Kept {
    features: Vec<String>,
    envelope: Fields,
    checkpoint: Fields,
    deployment: Fields,
    manifest: Fields,
}

/// The outermost object: `checkpoint` for a checkpoint, `deployment` for an export.
#[derive(Serialize, Deserialize)]
struct Envelope<'a> {
    version: u32,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    features: Vec<String>,
    #[serde(borrow, default, skip_serializing_if = "Option::is_none")]
    checkpoint: Option<&'a RawValue>,
    #[serde(borrow, default, skip_serializing)]
    deployment: Option<&'a RawValue>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    purlin: Option<Stamp>,
    #[serde(flatten)]
    other: Fields,
}

#[derive(Serialize, Deserialize)]
struct Checkpoint<'a> {
    stack: String,
    #[serde(default)]
    latest: Option<Deployment<'a>>,
    #[serde(flatten)]
    other: Cow<'a, Fields>,
}

/// What purlin notes about a checkpoint that it writes. Pulumi drops it, so it never describes one of Pulumi's.
#[derive(Serialize, Deserialize)]
struct Stamp {
    version: u32,
    /// Makes no two checkpoints alike, so that a write on condition of an earlier one always fails.
    #[serde(skip_deserializing, default = "Token::fresh")]
    nonce: Token,
    /// The runs whose journals it accounts for.
    folded: Vec<Token>,
    resources: usize,
    checksum: u32,
}

/// A checkpoint that could be read.
pub(crate) struct Decoded {
    pub(crate) state: State,
    /// The runs whose journals must not be applied to it.
    pub(crate) folded: Vec<Token>,
    /// Whether it differs from what purlin wrote, although nothing is seen to be missing.
    pub(crate) edited: bool,
    pub(crate) label: Label,
    /// Whether purlin wrote it.
    pub(crate) stamped: bool,
}

/// What a checkpoint says of itself.
#[derive(Default)]
pub(crate) struct Label {
    /// The name of its stack.
    pub(crate) stack: String,
    /// Whether it has no deployment, as when Pulumi has just made the stack.
    pub(crate) blank: bool,
}

/// Why a document cannot be read.
pub(crate) enum Unreadable {
    Damaged(String),
    /// It may be sound, but is of a kind that this purlin does not know.
    Unsupported(String),
}

impl From<serde_json::Error> for Unreadable {
    fn from(error: serde_json::Error) -> Self {
        Self::Damaged(match error.classify() {
            Category::Eof => format!("it is cut short: {error}"),
            Category::Syntax | Category::Io => format!("it is not JSON: {error}"),
            Category::Data => format!("it is not in the expected form: {error}"),
        })
    }
}

pub(crate) fn encode_checkpoint(stack: &StackId, state: &State, folded: &[Token]) -> Result<Vec<u8>> {
    let other = Cow::Borrowed(&state.kept.checkpoint);
    let checkpoint = Checkpoint { stack: stack.to_string(), latest: Some(Deployment::of(state)), other };
    let checkpoint = serde_json::value::to_raw_value(&checkpoint).map_err(json::unencodable)?;
    let stamp = Stamp {
        version: STAMP_FORMAT,
        nonce: Token::fresh(),
        folded: folded.to_vec(),
        resources: state.snapshot.resources.len(),
        checksum: crc32fast::hash(checkpoint.get().as_bytes()),
    };
    let (version, features) = deployment::version_of(state);
    let other = state.kept.envelope.clone();
    json::encode(&Envelope {
        version,
        features,
        checkpoint: Some(&checkpoint),
        deployment: None,
        purlin: Some(stamp),
        other,
    })
}

pub(crate) fn decode_checkpoint(stored: &[u8]) -> Result<Decoded, Unreadable> {
    let plain = unpack(stored)?;
    let mut envelope: Envelope<'_> = serde_json::from_slice(&plain)?;
    let body = envelope.checkpoint.ok_or_else(|| Unreadable::Damaged("it has no `checkpoint`".into()))?;
    let stamp = envelope.purlin.take();
    let (state, label) = state_of(envelope)?;
    let Some(stamp) = stamp else {
        // Pulumi drops both of purlin's keys, so one without the other is an edit.
        let edited = !is_default(&state.meta);
        if edited && state.snapshot.resources.is_empty() {
            return Err(Unreadable::Damaged(
                "it was edited, and has neither resources nor purlin's count of them".into(),
            ));
        }
        return Ok(Decoded { state, folded: Vec::new(), edited, label, stamped: false });
    };
    if stamp.version != STAMP_FORMAT {
        return Err(Unreadable::Unsupported(format!("its stamp has format {}, from a newer purlin", stamp.version)));
    }
    let (found, written) = (state.snapshot.resources.len(), stamp.resources);
    if found < written {
        return Err(Unreadable::Damaged(format!(
            "it was edited, and holds {found} of the {written} resources that were saved"
        )));
    }
    let edited = stamp.checksum != crc32fast::hash(body.get().as_bytes());
    Ok(Decoded { state, folded: stamp.folded, edited, label, stamped: true })
}

pub(crate) fn encode_export(state: &State) -> Result<String> {
    #[derive(Serialize)]
    struct Export<'a> {
        version: u32,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        features: Vec<String>,
        deployment: Deployment<'a>,
    }
    let (version, features) = deployment::version_of(state);
    let mut text = Vec::new();
    let mut serializer =
        serde_json::Serializer::with_formatter(&mut text, serde_json::ser::PrettyFormatter::with_indent(b"    "));
    Export { version, features, deployment: Deployment::of(state) }
        .serialize(&mut serializer)
        .map_err(json::unencodable)?;
    String::from_utf8(text).map_err(json::unencodable)
}

pub(crate) fn decode_any(document: &[u8]) -> Result<State> {
    unpack(document).and_then(|plain| Ok(state_of(serde_json::from_slice(&plain)?)?.0)).map_err(|unreadable| {
        let (Unreadable::Damaged(why) | Unreadable::Unsupported(why)) = unreadable;
        Diagnostic::error("the document is not a stack's export or checkpoint that purlin can read").with_detail(why)
    })
}

fn unpack(stored: &[u8]) -> Result<Cow<'_, [u8]>, Unreadable> {
    if stored.is_empty() {
        return Err(Unreadable::Damaged("it is empty".into()));
    }
    compression::unpack(stored).map_err(|error| Unreadable::Damaged(format!("it cannot be decompressed: {error}")))
}

fn state_of(envelope: Envelope<'_>) -> Result<(State, Label), Unreadable> {
    let mut label = Label::default();
    let features = deployment::accept(envelope.version, envelope.features).map_err(Unreadable::Unsupported)?;
    let mut kept = Kept { features, envelope: envelope.other, ..Kept::default() };
    let deployment = match (envelope.checkpoint, envelope.deployment) {
        (Some(body), _) => {
            let checkpoint: Checkpoint<'_> = serde_json::from_str(body.get())?;
            kept.checkpoint = checkpoint.other.into_owned();
            label = Label { stack: checkpoint.stack, blank: checkpoint.latest.is_none() };
            checkpoint.latest
        }
        (None, Some(body)) => Some(serde_json::from_str::<Deployment<'_>>(body.get())?),
        (None, None) => return Err(Unreadable::Damaged("it has no `deployment`".into())),
    };
    let state = match deployment {
        Some(deployment) => deployment.into_state(kept).map_err(Unreadable::Unsupported)?,
        None => State { kept, ..State::default() },
    };
    Ok((state, label))
}

/// The hash by which a journal names its base, and a manifest its version.
pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, bytes))
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Go writes an empty list or map as `null`.
pub(crate) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}
