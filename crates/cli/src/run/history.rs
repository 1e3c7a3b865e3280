//! The entry that a run leaves in its stack's history.

use std::collections::BTreeMap;

use jiff::Timestamp;
use purlin_engine::Verdict;
use purlin_project::StackFile;
use purlin_state::{Outcome, Update};
use tokio::task::JoinHandle;

use super::{Goal, Request};

/// An entry whose run has not ended yet.
pub(super) struct Entry {
    update: Update,
    commit: JoinHandle<Option<(String, String)>>,
}

impl Entry {
    pub(super) fn begin(request: &Request, file: &StackFile) -> Self {
        let args = &request.args;
        let facts = [
            ("exec.kind", Some(args.exec_kind.as_deref().unwrap_or("cli"))),
            ("exec.agent", args.exec_agent.as_deref()),
            ("purlin.version", Some(env!("CARGO_PKG_VERSION"))),
        ];
        let settings = file.settings().0.iter().map(|(key, setting)| {
            let is_text = !setting.is_secret() && !setting.is_structured();
            (key.to_string(), if is_text { setting.value.config_text().into() } else { setting.value.to_json() })
        });
        let update = Update {
            kind: if let Goal::Import(_) = request.goal { "resource-import" } else { request.goal.words().0 }
                .to_owned(),
            start_time: Timestamp::now(),
            message: args.message.clone().unwrap_or_default(),
            environment: facts.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into()))).collect(),
            config: settings.collect(),
            ..Update::default()
        };
        Self { update, commit: tokio::spawn(head_commit()) }
    }

    pub(super) async fn end(self, verdict: Verdict, counts: BTreeMap<String, u64>) -> Update {
        let result = if verdict == Verdict::Succeeded { Outcome::Succeeded } else { Outcome::Failed };
        let mut update = Update { result, end_time: Timestamp::now(), resource_changes: counts, ..self.update };
        if let Ok(Some((hash, subject))) = self.commit.await {
            update.environment.insert("git.head".to_owned(), hash);
            if update.message.is_empty() {
                update.message = subject;
            }
        }
        update
    }
}

/// The hash and the subject of the commit that is checked out, if the program is in a Git repository.
async fn head_commit() -> Option<(String, String)> {
    let mut git = purlin_process::command("git");
    let output = purlin_process::output(git.args(["log", "-1", "--no-show-signature", "--format=%H %s"])).await.ok()?;
    let line = String::from_utf8(output.stdout).ok()?;
    line.trim_end().split_once(' ').map(|(hash, subject)| (hash.to_owned(), subject.to_owned()))
}
