//! The programs that a project needs on `PATH`.
//!
//! A preview cannot find them all: a provider whose cluster does not exist yet is never called. So a project's source
//! is searched for the types that run one.

use std::path::{Path, PathBuf};

use purlin_model::{Diagnostic, SourcePosition};

use crate::Member;

const SOURCE_EXTENSIONS: [&str; 12] = ["py", "ts", "mts", "js", "mjs", "cjs", "go", "cs", "java", "rs", "yaml", "yml"];
const FOREIGN_FOLDERS: [&str; 6] = ["node_modules", "target", "vendor", "sdks", "bin", "obj"];
/// A folder with one of these is a virtualenv or another project.
const FOREIGN_MARKS: [&str; 3] = ["pyvenv.cfg", "Pulumi.yaml", "Pulumi.yml"];
const DEEPEST_FOLDER: usize = 4;
const LONGEST_SOURCE: u64 = 1 << 20;

/// Types of a built-in package that run a program.
struct Usage {
    package: &'static str,
    /// How the SDKs and YAML spell the types, in lower case.
    spellings: &'static [&'static str],
    /// Any one will do.
    programs: &'static [&'static str],
    on_sandbox_too: bool,
}

const USAGES: [Usage; 3] = [
    Usage {
        package: "kubernetes",
        spellings: &["helm.v3", "helm.v4", "kubernetes/helm/v", "kubernetes:helm.sh/v", "kubernetes.helm import"],
        programs: &["helm"],
        on_sandbox_too: true,
    },
    Usage {
        package: "awsx",
        spellings: &["awsx.ecr.image(", "awsx:ecr:image"],
        programs: &["docker", "podman", "buildah"],
        on_sandbox_too: true,
    },
    Usage {
        package: "eks",
        spellings: &[" eks.cluster(", " eks:cluster", " eks:index:cluster"],
        programs: &["aws"],
        on_sandbox_too: false,
    },
];

/// A program that a project needs, and the line that says so.
#[derive(Clone, Debug)]
pub(crate) struct Tool {
    alternatives: Vec<String>,
    position: SourcePosition,
}

impl Tool {
    pub(crate) fn listed(name: &str, position: SourcePosition) -> Self {
        Self { alternatives: vec![name.to_owned()], position }
    }

    /// A name with a slash is a path from `folder`.
    fn is_installed(&self, folder: &Path) -> bool {
        self.alternatives.iter().any(|name| which::which_in(name, std::env::var_os("PATH"), folder).is_ok())
    }
}

impl Member {
    /// An error for each tool that the project needs and this machine lacks. Plugins bring their own.
    pub fn missing_tools(&self, is_built_in: impl Fn(&str) -> bool, simulated: bool) -> Vec<Diagnostic> {
        let root = self.project.root();
        let applies = |usage: &&Usage| is_built_in(usage.package) && (usage.on_sandbox_too || !simulated);
        let (tools, help) = match &self.tools {
            Some(listed) => (listed.clone(), "install it"),
            None => (
                used_in(root, USAGES.iter().filter(applies).collect()),
                "install it; if this line never runs, list the project's `tools` in Purlin.yaml",
            ),
        };
        let missing = tools.into_iter().filter(|tool| !tool.is_installed(root));
        let report = |tool: Tool| {
            let message = format!("the project needs `{}`, which is not on PATH", tool.alternatives.join("` or `"));
            Diagnostic::error(message).with_help(help).at(tool.position)
        };
        missing.map(report).collect()
    }
}

/// The tool of each usage that the source in `folder` spells outside a comment, at the first place where it does.
fn used_in(folder: &Path, mut usages: Vec<&Usage>) -> Vec<Tool> {
    let mut tools = Vec::new();
    for file in sources(folder, DEEPEST_FOLDER) {
        let text = fs_err::read_to_string(&file).unwrap_or_default().to_ascii_lowercase();
        let is_code = |line: &str| !["#", "//", "/*", "*"].iter().any(|mark| line.trim_start().starts_with(mark));
        for (line, code) in (1..).zip(text.lines()).filter(|(_, line)| is_code(line)) {
            let found = usages.extract_if(.., |usage| usage.spellings.iter().any(|spelling| code.contains(spelling)));
            tools.extend(found.map(|usage| Tool {
                alternatives: usage.programs.iter().map(ToString::to_string).collect(),
                position: SourcePosition { file: file.clone(), line, column: None },
            }));
        }
    }
    tools
}

/// The project's own source files, in order. Links are not followed.
fn sources(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs_err::read_dir(folder).into_iter().flatten().flatten() {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        let Some(facts) = entry.metadata().ok().filter(|_| !name.starts_with('.')) else { continue };
        let is_source = path.extension().is_some_and(|found| SOURCE_EXTENSIONS.iter().any(|known| found == *known));
        let is_foreign =
            || FOREIGN_FOLDERS.contains(&&*name) || FOREIGN_MARKS.iter().any(|mark| path.join(mark).exists());
        if facts.is_dir() && depth > 0 && !is_foreign() {
            files.extend(sources(&path, depth - 1));
        } else if facts.is_file() && is_source && facts.len() <= LONGEST_SOURCE {
            files.push(path);
        }
    }
    files.sort();
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(file: &str, source: &str) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        fs_err::create_dir_all(folder.path().join(file).parent().unwrap()).unwrap();
        fs_err::write(folder.path().join(file), source).unwrap();
        let tools = used_in(folder.path(), USAGES.iter().collect());
        tools.iter().map(|tool| format!("{} at {}", tool.alternatives[0], tool.position.line)).collect()
    }

    #[test]
    fn each_language_shows_its_tools() {
        for (file, source) in [
            ("__main__.py", "\nfrom pulumi_kubernetes.helm.v3 import Release\nRelease('a')"),
            ("src/charts.ts", "\nnew k8s.helm.v4.Chart('a');\nnew k8s.helm.v3.Chart('b');"),
            ("main.go", "import (\n\"github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/helm/v3\"\n)"),
            ("Pulumi.yaml", "resources:\n  a: {type: kubernetes:helm.sh/v3:Release}"),
        ] {
            assert_eq!(found(file, source), ["helm at 2"], "{file}");
        }
        assert_eq!(found("a.py", "c = eks.Cluster('a')\ni = awsx.ecr.Image('b')"), ["aws at 1", "docker at 2"]);
    }

    #[test]
    fn comments_libraries_and_similar_names_do_not_count() {
        for (file, source) in [
            ("a.py", "  # k8s.helm.v3.Release"),
            ("a.py", "c = aws.eks.Cluster('a')"),
            ("README.md", "k8s.helm.v3.Release"),
            ("node_modules/sdk/index.js", "k8s.helm.v3.Release"),
            ("other/Pulumi.yaml", "type: kubernetes:helm.sh/v3:Release"),
        ] {
            assert_eq!(found(file, source), [] as [&str; 0], "{file}");
        }
    }
}
