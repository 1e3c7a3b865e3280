//! Reading a plugin's error.

use std::error::Error;

use prost::Message;
use purlin_model::{Diagnostic, Severity, SourcePosition};
use purlin_runtime::diagnostic_from_text;
use purlin_wire::{convert, proto};
use tonic::Status;

const PYTHON_TRACEBACK: &str = "Traceback (most recent call last):";

/// Whether the status comes from the transport, and not from the plugin.
pub(crate) fn is_broken_connection(status: &Status) -> bool {
    status.source().is_some()
}

fn detail<T: Message + Default>(status: &Status, name: &str) -> Option<T> {
    let details = proto::StatusDetails::decode(status.details()).ok()?.details;
    let found = details.iter().find(|detail| detail.type_url.ends_with(&format!("/pulumirpc.{name}")))?;
    T::decode(&found.value[..]).ok()
}

/// The object, if the plugin says that it exists although the call failed.
pub(crate) fn unfinished_object(status: &Status) -> Option<proto::ErrorResourceInitFailed> {
    detail(status, "ErrorResourceInitFailed")
}

pub(crate) fn describe(status: &Status) -> Diagnostic {
    if let Some(missing) = detail::<proto::ConfigureErrorMissingKeys>(status, "ConfigureErrorMissingKeys") {
        let problems = missing.missing_keys.into_iter().map(|key| {
            let name = key.name.replace(":config:", ":");
            Diagnostic::error(format!("missing required configuration variable `{name}`"))
                .with_detail(key.description)
                .with_help(format!("set it with `purlin config set {name} VALUE`"))
        });
        if let Err(problems) = Diagnostic::fail_on(problems) {
            return problems;
        }
    }
    let inputs = detail::<proto::InputPropertiesError>(status, "InputPropertiesError").unwrap_or_default().errors;
    let inputs =
        inputs.into_iter().map(|input| proto::CheckFailure { property: input.property_path, reason: input.reason });
    if let Err(problems) = convert::fail_on(inputs) {
        return problems;
    }
    match unfinished_object(status).filter(|object| !object.reasons.is_empty()) {
        Some(object) => from_text(&object.reasons.join("\n")),
        None if status.message().trim().is_empty() => {
            Diagnostic::error(format!("the provider failed: {}", status.code()))
        }
        None => from_text(status.message()),
    }
}

/// A plugin's words. Python plugins send a whole traceback, whose last line is the point.
fn from_text(text: &str) -> Diagnostic {
    let Some((_, traceback)) = text.rsplit_once(PYTHON_TRACEBACK) else {
        return diagnostic_from_text(Severity::Error, text);
    };
    let lines: Vec<_> = traceback.trim_matches('\n').lines().collect();
    let (frames, exception) =
        lines.split_at(lines.iter().position(|line| !line.starts_with(' ')).unwrap_or(lines.len()));
    let frames = frames.chunk_by(|_, next| !next.starts_with("  File "));
    let own: Vec<_> = frames
        .filter(|frame| !frame[0].contains("-packages/pulumi/") && !frame[0].contains("-packages/grpc/"))
        .collect();
    let mut diagnostic = diagnostic_from_text(Severity::Error, &exception.join("\n"));
    if !own.is_empty() {
        let rest = diagnostic.detail.take().map(|rest| rest + "\n").unwrap_or_default();
        diagnostic.detail = Some(format!("{rest}{PYTHON_TRACEBACK}\n{}", own.concat().join("\n")));
    }
    diagnostic.at(own
        .iter()
        .rev()
        .filter(|frame| !frame[0].contains("/lib/python"))
        .find_map(|frame| position_of(frame[0])))
}

fn position_of(frame: &str) -> Option<SourcePosition> {
    let (file, rest) = frame.strip_prefix("  File \"")?.split_once("\", line ")?;
    Some(SourcePosition { file: file.into(), line: rest.split(',').next()?.parse().ok()?, column: None })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_python_traceback_is_cut_down_to_the_providers_own_frames() {
        let text = "Traceback (most recent call last):
  File \"/app/venv/lib/python3.11/site-packages/pulumi/dynamic/__main__.py\", line 9, in Create
    result = provider.create(props)
  File \"/app/files.py\", line 4, in create
    raise OSError('full')
OSError: full
";
        assert_eq!(
            describe(&Status::unknown(text)).to_string(),
            "/app/files.py:4: OSError: full
Traceback (most recent call last):
  File \"/app/files.py\", line 4, in create
    raise OSError('full')"
        );
    }
}
