//! The hash of a build context, which decides whether an image is built again.

use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use ring::digest::{Context, SHA256};

/// The hex SHA-256 of the Dockerfile, and of the name, content and executable bit of all that a build could copy.
pub(super) fn hash(context: &Path, dockerfile: &Path) -> io::Result<String> {
    let mut digest = Context::new(&SHA256);
    digest.update(&content_hash(dockerfile)?);
    let own_rules = PathBuf::from(format!("{}.dockerignore", dockerfile.display()));
    let rules = [own_rules, context.join(".dockerignore")].iter().find_map(|file| std::fs::read_to_string(file).ok());
    add_folder(&mut digest, context, Path::new(""), &Ignored::parse(&rules.unwrap_or_default()))?;
    Ok(hex::encode(digest.finish()))
}

fn add_folder(digest: &mut Context, context: &Path, folder: &Path, ignored: &Ignored) -> io::Result<()> {
    let mut entries = fs_err::read_dir(context.join(folder))?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs_err::DirEntry::file_name);
    for entry in entries {
        let (name, kind) = (folder.join(entry.file_name()), entry.file_type()?);
        let is_copied = !ignored.covers(&name);
        if is_copied {
            let content = match kind {
                _ if kind.is_symlink() => fs_err::read_link(entry.path())?.as_os_str().as_bytes().to_vec(),
                _ if kind.is_file() => content_hash(&entry.path())?,
                _ => Vec::new(),
            };
            let is_executable = entry.metadata()?.permissions().mode() & 0o100 != 0;
            digest.update(&[name.as_os_str().as_bytes(), &[0, is_executable.into()], &content, &[0]].concat());
        }
        if kind.is_dir() && (is_copied || ignored.has_exceptions()) {
            add_folder(digest, context, &name, ignored)?;
        }
    }
    Ok(())
}

fn content_hash(file: &Path) -> io::Result<Vec<u8>> {
    let (mut file, mut digest, mut buffer) = (fs_err::File::open(file)?, Context::new(&SHA256), vec![0; 1 << 16]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(digest.finish().as_ref().to_vec()),
            count => digest.update(&buffer[..count]),
        }
    }
}

/// The rules of a `.dockerignore`, each with whether it is an exception. The last that matches decides.
struct Ignored(Vec<(Pattern, bool)>);

impl Ignored {
    /// A rule that cannot be read is taken to ignore less, since a needless build does no harm and a missed one does.
    fn parse(text: &str) -> Self {
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let rule = |line: &str| {
            let (pattern, is_exception) =
                line.strip_prefix('!').map_or((line, false), |pattern| (pattern.trim(), true));
            let pattern = Pattern::new(&pattern.trim_start_matches("./").trim_matches('/').replace("[^", "[!"));
            Some((
                pattern.or_else(|error| if is_exception { Pattern::new("**") } else { Err(error) }).ok()?,
                is_exception,
            ))
        };
        Self(lines.filter_map(rule).collect())
    }

    fn covers(&self, path: &Path) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let mut names = Vec::from_iter(path.ancestors());
        names.pop();
        let decisive =
            self.0.iter().rfind(|(pattern, _)| names.iter().any(|name| pattern.matches_path_with(name, options)));
        decisive.is_some_and(|(_, is_exception)| !is_exception)
    }

    fn has_exceptions(&self) -> bool {
        self.0.iter().any(|(_, is_exception)| *is_exception)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_build_could_copy_changes_the_hash() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, content: &str| {
            let file = folder.path().join(name);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, content).unwrap();
            hash(folder.path(), &folder.path().join("Dockerfile")).unwrap()
        };
        write("Dockerfile", "FROM scratch");
        write("src/main", "one");
        let mut last = write(".dockerignore", "# notes\n/cache/\n**/*.log\n*.md\n!cache/keep\nDockerfile\n");
        for (name, counts) in [
            ("cache/deep/file", false),
            ("src/debug.log", false),
            ("README.md", false),
            ("src/README.md", true),
            ("cache/keep", true),
            ("src/main", true),
            ("Dockerfile", true),
        ] {
            let now = write(name, "two");
            assert_eq!(now != last, counts, "{name}");
            last = now;
        }
    }
}
