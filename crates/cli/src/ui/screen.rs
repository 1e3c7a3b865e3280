//! Shares the terminal between lines that scroll, a block at the bottom that is redrawn, and questions.

use std::io::{self, Write};

use parking_lot::Mutex;
use purlin_model::Stream;

static SCREEN: Mutex<Screen> = Mutex::new(Screen { block: Vec::new(), held: None });

struct Screen {
    /// The lines of the block, as they are on the terminal now.
    block: Vec<String>,
    /// While a question is open: what will be printed once it is answered.
    held: Option<Vec<(Stream, String)>>,
}

fn write(stream: Stream, text: &str) {
    let _ = match stream {
        Stream::Stdout => io::stdout().write_all(text.as_bytes()),
        Stream::Stderr => io::stderr().write_all(text.as_bytes()),
    };
}

impl Screen {
    /// Replaces the block in one write, so that it does not flicker.
    fn redraw(&mut self, block: Vec<String>) {
        if block == self.block {
            return;
        }
        let up = if self.block.is_empty() { String::new() } else { format!("\x1b[{}A", self.block.len()) };
        let lines: String = block.iter().map(|line| format!("{line}\x1b[K\n")).collect();
        write(Stream::Stderr, &format!("\r{up}{lines}\x1b[J"));
        self.block = block;
    }
}

/// Prints a line above the block.
pub(super) fn print(stream: Stream, line: String) {
    let mut screen = SCREEN.lock();
    if let Some(held) = &mut screen.held {
        return held.push((stream, line));
    }
    screen.redraw(Vec::new());
    write(stream, &(line + "\n"));
}

/// Prints a line on standard error without waiting, even while a question is open.
pub(super) fn interrupt(line: String) {
    let mut screen = SCREEN.try_lock();
    screen.iter_mut().for_each(|screen| screen.redraw(Vec::new()));
    write(Stream::Stderr, &(line + "\n"));
}

/// Sets the block. Each line must fit the terminal's width.
pub(super) fn draw(block: Vec<String>) {
    let mut screen = SCREEN.lock();
    if screen.held.is_none() {
        screen.redraw(block);
    }
}

/// Keeps everything else off the terminal until it is dropped.
pub(super) struct Hold;

impl Hold {
    pub(super) fn begin() -> Self {
        let mut screen = SCREEN.lock();
        screen.redraw(Vec::new());
        screen.held.get_or_insert_default();
        Self
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        _ = release();
    }
}

/// Prints what was held back, and stops holding. Returns whether there was a hold.
pub(super) fn release() -> bool {
    let mut screen = SCREEN.lock();
    let held = screen.held.take();
    held.iter().flatten().for_each(|(stream, line)| write(*stream, &format!("{line}\n")));
    held.is_some()
}
