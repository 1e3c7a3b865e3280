use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

/// The lines of a child's output. Bytes that are not UTF-8 are replaced, since a child may print anything.
#[derive(Debug)]
pub struct Lines<R> {
    reader: BufReader<R>,
    pending: Vec<u8>,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    /// Reads lines from `pipe`.
    pub fn new(pipe: R) -> Self {
        Self { reader: BufReader::new(pipe), pending: Vec::new() }
    }

    /// The next line without its ending, or `None` once the pipe is closed or broken. Cancel safe.
    pub async fn next(&mut self) -> Option<String> {
        self.reader.read_until(b'\n', &mut self.pending).await.ok()?;
        if self.pending.is_empty() {
            return None;
        }
        let line = String::from_utf8_lossy(&self.pending).trim_end_matches(['\n', '\r']).to_owned();
        self.pending.clear();
        Some(line)
    }
}

/// Gives `receive` each line of a child's output, if that is piped, until it ends.
pub async fn each_line(pipe: Option<impl AsyncRead + Unpin>, mut receive: impl FnMut(String)) {
    let Some(mut lines) = pipe.map(Lines::new) else { return };
    while let Some(line) = lines.next().await {
        receive(line);
    }
}
