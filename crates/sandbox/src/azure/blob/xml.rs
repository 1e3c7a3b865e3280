//! The little XML that blob storage speaks.

use std::fmt::Display;

use crate::azure::message::Reply;

const ENTITIES: [(&str, &str); 5] = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;"), ("'", "&apos;")];

pub(super) fn element(name: &str, content: &str) -> String {
    format!("<{name}>{content}</{name}>")
}

pub(super) fn text(name: &str, value: impl Display) -> String {
    element(name, &escape(&value.to_string()))
}

pub(super) fn escape(text: &str) -> String {
    ENTITIES.iter().fold(text.to_owned(), |text, (plain, entity)| text.replace(plain, entity))
}

pub(super) fn unescape(text: &str) -> String {
    ENTITIES.iter().rev().fold(text.to_owned(), |text, (plain, entity)| text.replace(entity, plain))
}

/// What is inside the first element of this name.
pub(super) fn find<'a>(document: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = document.split_once(&format!("<{name}>"))?;
    rest.split_once(&format!("</{name}>")).map(|(content, _)| content)
}

pub(super) fn reply(status: u16, root: &str) -> Reply {
    Reply::bytes(status, "application/xml", format!(r#"<?xml version="1.0" encoding="utf-8"?>{root}"#))
}
