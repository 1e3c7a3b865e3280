//! The commands and links that a page of the manual holds.

use std::path::PathBuf;

use regex::Regex;

use crate::harness::{files_under, repository};

pub(super) struct Page {
    pub(super) path: PathBuf,
    /// The text outside code blocks.
    prose: String,
    pub(super) blocks: Vec<Block>,
}

pub(super) struct Block {
    pub(super) kind: Kind,
    pub(super) text: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// `sh`: commands that work as they stand. One with the comment `# fails` must fail.
    Script,
    /// `sh no-run`: commands that need an account or a download, or that build purlin.
    Unrunnable,
    /// `console`: commands after `$ `, and what they print. A line of `...` stands for any others.
    Transcript,
}

/// The README and everything under `docs`.
pub(super) fn pages() -> Vec<Page> {
    [repository("README.md")].into_iter().chain(files_under(&repository("docs"))).map(Page::read).collect()
}

impl Page {
    pub(super) fn read(path: PathBuf) -> Self {
        let text = fs_err::read_to_string(&path).unwrap();
        let fence = Regex::new(r"(?ms)^```([^\n]*)\n(.*?)^```$").unwrap();
        let blocks = fence.captures_iter(&text).filter_map(|block| {
            let kind = match &block[1] {
                "sh" => Kind::Script,
                "sh no-run" => Kind::Unrunnable,
                "console" => Kind::Transcript,
                "" | "bash" | "shell" => panic!("{} has a block that is marked {:?}", path.display(), &block[1]),
                _ => return None,
            };
            Some(Block { kind, text: block[2].to_owned() })
        });
        Self { blocks: blocks.collect(), prose: fence.replace_all(&text, "").into_owned(), path }
    }

    /// What follows `purlin` in the spans of code in the text, where upper case and brackets are placeholders.
    pub(super) fn mentions(&self) -> Vec<String> {
        self.all(r"`purlin\s([^`]*)`")
    }

    /// The targets of the links that lead to other files of the repository.
    pub(super) fn links(&self) -> Vec<String> {
        self.all(r"\]\(([^):]*)\)")
    }

    pub(super) fn anchors(&self) -> Vec<String> {
        let anchor = |heading: &String| {
            heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
        };
        self.all(r"(?m)^#+ (.*)$").iter().map(anchor).collect()
    }

    fn all(&self, pattern: &str) -> Vec<String> {
        Regex::new(pattern).unwrap().captures_iter(&self.prose).map(|found| found[1].to_owned()).collect()
    }
}

impl Block {
    /// The shell commands, one a line.
    pub(super) fn commands(&self) -> Vec<String> {
        let joined = self.text.replace("\\\n", " ");
        let prompt = if self.kind == Kind::Transcript { "$ " } else { "" };
        joined.lines().filter_map(|line| line.strip_prefix(prompt)).map(str::to_owned).collect()
    }

    /// The lines that the commands are said to print.
    pub(super) fn shown(&self) -> impl Iterator<Item = &str> {
        let is_output = |line: &&str| self.kind == Kind::Transcript && !line.starts_with("$ ") && *line != "...";
        self.text.lines().filter(is_output)
    }
}
