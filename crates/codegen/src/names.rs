//! Rust's names for a schema's.

use std::collections::BTreeSet;

use heck::{ToSnakeCase, ToUpperCamelCase};

/// The module of what a package has at its top level.
pub(crate) const INDEX: &str = "index";

const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum extern false final fn \
                        for gen if impl in let loop macro match mod move mut override priv pub ref return static \
                        struct trait true try type typeof unsafe unsized use virtual where while yield";
/// Keywords that cannot be raw identifiers.
const PATH_KEYWORDS: [&str; 4] = ["crate", "self", "super", "Self"];
/// Modules and features that a generated crate has already.
const TAKEN_MODULES: [&str; 7] = ["core", "default", "lib", "main", "purlin_sdk", "sdk", "std"];

/// The module and the name of a token. `aws:ec2/vpc:Vpc` is in `ec2`; `kubernetes:apps/v1:Deployment` in `apps_v1`.
pub(crate) fn split_token(token: &str) -> (String, &str) {
    let mut parts = token.splitn(3, ':').skip(1);
    let (path, name) = (parts.next().unwrap_or_default(), parts.next().unwrap_or(token));
    let path = path.rsplit_once('/').filter(|(_, file)| file.eq_ignore_ascii_case(name)).map_or(path, |(path, _)| path);
    (module(path), name)
}

/// A module's name, which is its file's and its feature's too. So it is never a raw identifier.
pub(crate) fn module(path: &str) -> String {
    let name = if path.is_empty() { INDEX.to_owned() } else { snake(path) };
    if is_keyword(&name) || [&PATH_KEYWORDS[..], &TAKEN_MODULES].concat().contains(&name.as_str()) {
        return name + "_";
    }
    name
}

pub(crate) fn snake(name: &str) -> String {
    identifier(ascii(name).to_snake_case(), "value", "_")
}

pub(crate) fn camel(name: &str) -> String {
    identifier(ascii(name).to_upper_camel_case(), "Value", "V")
}

fn ascii(name: &str) -> String {
    name.replace(|letter: char| !letter.is_ascii(), " ")
}

fn identifier(name: String, fallback: &str, before_digit: &str) -> String {
    match name.chars().next() {
        None => fallback.to_owned(),
        Some(first) if first.is_ascii_digit() => format!("{before_digit}{name}"),
        Some(_) => name,
    }
}

fn is_keyword(name: &str) -> bool {
    KEYWORDS.split(' ').any(|keyword| keyword == name)
}

/// Hands out the identifiers of one scope, each once.
pub(crate) struct Scope(BTreeSet<String>);

impl Scope {
    /// A scope in which `reserved` is taken.
    pub(crate) fn new(reserved: &[&str]) -> Self {
        Self(reserved.iter().chain(&PATH_KEYWORDS).map(|name| (*name).to_owned()).collect())
    }

    /// `wanted`, with as many underscores after it as it takes to be new.
    pub(crate) fn claim(&mut self, mut wanted: String) -> String {
        while !self.0.insert(wanted.clone()) {
            wanted.push('_');
        }
        if is_keyword(&wanted) { format!("r#{wanted}") } else { wanted }
    }
}

/// A doc comment with the first paragraph of `text` on one line, so that no example in it becomes a doc test.
pub(crate) fn doc(indent: &str, text: &str) -> String {
    let paragraph = text.trim().split("\n\n").next().unwrap_or_default();
    let prose =
        ["```", "~~~", "{{%", "<!--"].iter().fold(paragraph, |text, end| text.split(end).next().unwrap_or(text));
    // The compiler refuses characters that change the direction of text.
    let visible = prose.replace(|letter| matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'), "");
    let line = visible.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.is_empty() { line } else { format!("{indent}/// {line}\n") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_names_its_module() {
        let module = |token| split_token(token).0;
        assert_eq!(module("aws:ec2/vpc:Vpc"), "ec2");
        assert_eq!(module("aws:index/getRegion:getRegion"), INDEX);
        assert_eq!(module("kubernetes:networking.k8s.io/v1:Ingress"), "networking_k8s_io_v1");
        assert_eq!(module("files::File"), INDEX);
        assert_eq!(module("x:../../type:T"), "type_");
    }

    #[test]
    fn every_name_becomes_a_distinct_identifier() {
        let mut scope = Scope::new(&["with"]);
        let names = ["type", "self", "with", "ipAddress", "IPAddress", "3des", "$", "größe"];
        let claimed = names.map(|name| scope.claim(snake(name)));
        assert_eq!(claimed, ["r#type", "self_", "with_", "ip_address", "ip_address_", "_3des", "value", "gr_e"]);
    }

    #[test]
    fn a_doc_comment_is_one_line_of_prose() {
        assert_eq!(doc("", "Makes a\r\nthing. ```sh\nrm x\n```\n\nMore."), "/// Makes a thing.\n");
        assert_eq!(doc("", " \n"), "");
    }
}
