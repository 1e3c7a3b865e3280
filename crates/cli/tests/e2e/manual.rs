//! The README and the manual: their commands exist and work, and their links lead somewhere.

mod page;

use self::page::{Block, Kind, Page, pages};
use crate::harness::Lab;

/// Help is printed only if every word before it was understood.
#[track_caller]
fn help(lab: &Lab, words: &[&str]) -> String {
    lab.ok([words, &["--help"]].concat().as_slice()).stdout
}

#[test]
fn every_command_in_a_block_is_one_that_purlin_takes() {
    let lab = Lab::new();
    let commands: Vec<_> = pages().iter().flat_map(|page| &page.blocks).flat_map(Block::commands).collect();
    let lines: Vec<_> = commands.iter().filter_map(|line| line.strip_prefix("purlin ")).collect();
    assert!(!lines.is_empty());
    for line in lines {
        let words = shlex::split(line).unwrap();
        let words = words.iter().map(String::as_str).take_while(|word| ![">", "<", "|", "&&"].contains(word));
        help(&lab, &Vec::from_iter(words));
    }
}

#[test]
fn every_command_and_flag_in_the_text_exists() {
    let lab = Lab::new();
    for mention in pages().iter().flat_map(Page::mentions) {
        let is_literal =
            |word: &&str| !word.starts_with('-') && word.chars().all(|c| c.is_ascii_lowercase() || c == '-');
        let help = help(&lab, &Vec::from_iter(mention.split_whitespace().take_while(is_literal)));
        let words = mention.split(|c: char| !c.is_ascii_lowercase() && c != '-');
        for flag in words.filter(|word| word.starts_with("--")) {
            assert!(help.contains(flag), "`purlin {mention}`: there is no {flag}");
        }
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    for page in pages() {
        for link in page.links() {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            let found = target.exists() && (anchor.is_empty() || Page::read(target).anchors().contains(&anchor.into()));
            assert!(found, "{} links to {link}", page.path.display());
        }
    }
}

mod full {
    use std::path::Path;

    use regex::Regex;

    use super::*;
    use crate::harness::{PURLIN, copy_folder, files_under, repository, tool};

    /// A reader's machine: a project with a sandbox stack, the examples with their packages, and `purlin` on PATH.
    fn reader() -> Lab {
        let lab = crate::aws::equipped(Lab::new()).with_kubernetes().with_helm(4);
        let lab = lab.on_path(Path::new(PURLIN).parent().unwrap()).env("PULUMI_SKIP_CONFIRMATIONS", "true");
        lab.ok("new yaml --name demo");
        lab.ok("stack init sandbox --sandbox");
        copy_folder(&repository("examples"), &lab.path("examples"));
        files_under(&lab.path("examples")).iter().for_each(|file| install_for(&lab, file));
        lab
    }

    /// Stands a shared virtualenv in for the one that purlin would make for a requirements file.
    fn install_for(lab: &Lab, file: &Path) {
        if !file.ends_with("requirements.txt") {
            return;
        }
        let packages = if lab.read(file).contains("azure") { "python/current" } else { "python-kubernetes" };
        let project = lab.read(file.with_file_name("Pulumi.yaml"));
        let venv = project.lines().find_map(|line| line.trim().strip_prefix("virtualenv: ")).unwrap();
        lab.link(file.with_file_name(venv).to_str().unwrap(), &tool(packages));
        fs_err::remove_file(file).unwrap();
    }

    fn script(block: &Block) -> String {
        let step = |line: &String| match line.split_once("# fails") {
            Some((command, _)) => format!("if {command}; then exit 1; fi\n"),
            None => format!("{line}\n"),
        };
        block.commands().iter().map(step).collect()
    }

    /// Without what differs from run to run: numbers, generated names and the alignment that follows from them.
    fn steady(line: &str) -> String {
        let line = Regex::new(r"[0-9a-f]{7,}|\d[\d.]*(m ?\d+)?").unwrap().replace_all(line, "#");
        line.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn the_commands_of_each_page_work_in_order() {
        for page in pages() {
            let blocks: Vec<_> = page.blocks.iter().filter(|block| block.kind != Kind::Unrunnable).collect();
            let Some(lab) = blocks.first().map(|_| reader()) else { continue };
            for block in blocks {
                lab.write("answer", "a stand-in for a secret");
                let mut bash = lab.program("bash");
                bash.args(["-e", "-o", "pipefail", "-c", &script(block)]);
                let output = lab.execute(bash.stdin(std::fs::File::open(lab.path("answer")).unwrap())).succeeded();
                let printed: Vec<_> = output.printed().lines().map(steady).collect();
                for line in block.shown() {
                    assert!(printed.contains(&steady(line)), "{} shows {line:?}\n{output}", page.path.display());
                }
            }
        }
    }
}
