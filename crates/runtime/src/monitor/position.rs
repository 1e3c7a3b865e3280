//! Finding the program's own line in what an SDK says about its call stack.

use std::path::Path;

use purlin_model::SourcePosition;
use purlin_wire::proto;
use url::Url;

const LIBRARY_FOLDERS: [&str; 4] = ["site-packages", "dist-packages", "node_modules", "vendor"];

/// The innermost frame in a file of the project, or failing that the innermost frame.
pub(super) fn choose(
    root: &Path,
    position: Option<proto::SourcePosition>,
    trace: Option<proto::StackTrace>,
) -> Option<SourcePosition> {
    let callers = trace.unwrap_or_default().frames.into_iter().filter_map(|frame| frame.pc);
    let mut frames = position.into_iter().chain(callers).filter_map(decode).peekable();
    let innermost = frames.peek().cloned();
    frames.find(|frame| is_own(root, &frame.file)).or(innermost)
}

fn decode(position: proto::SourcePosition) -> Option<SourcePosition> {
    let counted = |number: i32| u32::try_from(number).ok().filter(|number| *number > 0);
    let file = Url::parse(&position.uri).ok()?.to_file_path().ok()?;
    Some(SourcePosition { file, line: counted(position.line)?, column: counted(position.column) })
}

fn is_own(root: &Path, file: &Path) -> bool {
    file.strip_prefix(root)
        .is_ok_and(|inside| !inside.iter().any(|part| LIBRARY_FOLDERS.iter().any(|name| part == *name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_frame_gives_way_to_the_programs_own() {
        let at = |uri: &str, line| Some(proto::SourcePosition { uri: uri.into(), line, column: 0 });
        let library = at("file:///my%20app/venv/lib/site-packages/parts/net.py", 90);
        let frames = [library.clone(), at("file:///my%20app/__main__.py", 7)].map(|pc| proto::StackFrame { pc });
        let trace = proto::StackTrace { frames: frames.into() };
        let root = Path::new("/my app");
        assert_eq!(choose(root, library.clone(), Some(trace)).unwrap().to_string(), "/my app/__main__.py:7");
        assert_eq!(choose(root, library, None).unwrap().line, 90);
        assert_eq!(choose(root, at("not a URI", 1), None), None);
    }
}
