//! Packages that Pulumi's plugins serve.

use purlin_model::{Event, Events};
use purlin_plugin::{HostSettings, PluginHost};

use super::Wiring;
use crate::ui;

/// What finds and starts a stack's plugins.
pub fn host(wiring: &Wiring) -> PluginHost {
    PluginHost::new(HostSettings {
        home: wiring.home.clone(),
        root: wiring.project_dir.clone(),
        project: wiring.project.clone(),
        config: wiring.config.clone(),
        program: wiring.launcher.clone().ok(),
        events: wiring.events.clone(),
    })
}

/// For commands that run no stack: prints what a download or a plugin has to say.
pub fn notes() -> Events {
    Events::new(|event| match event {
        Event::Output { line, .. } => ui::note(line),
        Event::Diagnostic(diagnostic) => ui::diagnostic(&diagnostic),
        _ => {}
    })
}
