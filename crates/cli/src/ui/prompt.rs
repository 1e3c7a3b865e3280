//! Questions. Each blocks its thread and fails without a terminal, so check
//! [`is_interactive`](super::is_interactive) first where a flag could be suggested instead.

use std::io;

use dialoguer::{Confirm, Input, Password, Select};
use purlin_model::Diagnostic;

use super::screen;
use super::text::escape;
use crate::failure::{Failure, Result};

/// Asks for yes or no, followed by Enter. The default is no.
pub fn confirm(question: &str) -> Result<bool> {
    ask(question, |question| Confirm::new().with_prompt(question).default(false).wait_for_newline(true).interact())
}

/// Asks for a line of text. An empty answer means `default`, where there is one.
pub fn line(question: &str, default: Option<&str>) -> Result<String> {
    ask(question, |question| {
        let input = Input::new().with_prompt(question).allow_empty(true);
        match default {
            Some(default) => input.default(default.to_owned()).interact(),
            None => input.interact(),
        }
    })
}

/// Asks for text that is not echoed. It may be empty.
pub fn secret(question: &str) -> Result<String> {
    ask(question, |question| Password::new().with_prompt(question).allow_empty_password(true).interact())
}

/// Asks for one of `choices`, and returns its index.
pub fn select(question: &str, choices: &[impl AsRef<str>]) -> Result<usize> {
    let choices = choices.iter().map(|choice| escape(choice.as_ref()));
    ask(question, |question| Select::new().with_prompt(question).items(choices).default(0).interact())
}

/// Gives up on a question that another thread is still waiting to have answered, so that printing can go on.
/// Returns whether there was one.
pub fn abandon() -> bool {
    screen::release()
}

fn ask<T>(question: &str, dialogue: impl FnOnce(&str) -> dialoguer::Result<T>) -> Result<T> {
    if !super::is_interactive() {
        return Err(Diagnostic::error(format!("cannot ask \"{question}\" without a terminal")).into());
    }
    let _hold = screen::Hold::begin();
    dialogue(&escape(question)).map_err(|dialoguer::Error::IO(error)| {
        let _ = console::Term::stderr().show_cursor();
        match error.kind() {
            io::ErrorKind::Interrupted => Failure::Interrupted,
            _ => Diagnostic::error(format!("cannot read the answer: {error}")).into(),
        }
    })
}
