//! Lets the messages for a child gather, since each write wakes it.

use std::pin::pin;

/// Runs `work`, which each time that it is woken lets the other ready tasks go first. The scheduler would otherwise
/// run it straight after each caller, for that one's message alone.
pub async fn after_ready_tasks(work: impl Future<Output = ()>) {
    let mut work = pin!(work);
    while futures::poll!(&mut work).is_pending() {
        futures::pending!();
        tokio::task::yield_now().await;
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::mpsc;

    use super::*;

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn what_ready_tasks_send_is_taken_together() {
        let (sender, mut messages) = mpsc::unbounded_channel();
        let (report, mut batches) = mpsc::unbounded_channel();
        tokio::spawn(after_ready_tasks(async move {
            let mut batch = Vec::new();
            while messages.recv_many(&mut batch, usize::MAX).await > 0 {
                report.send(std::mem::take(&mut batch).len()).unwrap();
            }
        }));
        tokio::spawn(async move {
            for sender in vec![sender; 10] {
                tokio::spawn(async move { sender.send(()).unwrap() });
            }
        });
        assert_eq!(batches.recv().await, Some(10));
        assert_eq!(batches.recv().await, None);
    }
}
