//! Java and Scala, whose programs are run by their build tool.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use purlin_model::{Diagnostic, Events, Result};
use serde::Deserialize;

use super::compiled::Executable;
use super::tool::{self, Tool};
use super::{Install, Language, Ready};
use crate::launcher::Site;

struct BuildTool {
    name: &'static str,
    /// A script in the project that stands in for the tool.
    wrapper: Option<&'static str>,
    /// Files by which a project shows that it uses the tool.
    markers: &'static [&'static str],
    build: &'static [&'static str],
    run: &'static [&'static str],
}

/// A daemon would outlive purlin, and would keep the variables of the run that started it.
const BUILD_TOOLS: [BuildTool; 5] = [
    BuildTool {
        name: "mvn",
        wrapper: Some("mvnw"),
        markers: &["pom.xml"],
        build: &["--batch-mode", "--quiet", "compile"],
        run: &["--batch-mode", "--quiet", "compile", "exec:java"],
    },
    BuildTool {
        name: "gradle",
        wrapper: Some("gradlew"),
        markers: &["settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"],
        build: &["--no-daemon", "--quiet", "--console=plain", "classes"],
        run: &["--no-daemon", "--quiet", "--console=plain", "run"],
    },
    BuildTool {
        name: "sbt",
        wrapper: Some("sbt"),
        markers: &["build.sbt"],
        build: &["-batch", "-error", "compile"],
        run: &["-batch", "-error", "run"],
    },
    BuildTool {
        name: "mill",
        wrapper: Some("mill"),
        markers: &["build.mill", "build.sc"],
        build: &["--no-server", "compile"],
        run: &["--no-server", "run"],
    },
    BuildTool {
        name: "scala-cli",
        wrapper: None,
        markers: &["project.scala", "Main.scala"],
        build: &["compile", "--server=false", "."],
        run: &["run", "--server=false", "."],
    },
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Options {
    /// A jar, or a source file for JBang.
    binary: Option<PathBuf>,
    /// The build tool, by name or path.
    use_executor: Option<PathBuf>,
}

pub(super) struct Jvm {
    site: Arc<Site>,
    options: Options,
}

impl Jvm {
    pub(super) fn new(site: Arc<Site>) -> Result<Self> {
        Ok(Self { options: site.options()?, site })
    }

    fn prebuilt(&self, binary: &Path) -> Result<Executable> {
        let file = self.site.directory.join(binary);
        if !file.is_file() {
            return Err(Diagnostic::error(format!("cannot find the program `{}`", binary.display()))
                .with_help("build it first, or remove the `binary` option from Pulumi.yaml"));
        }
        let (name, action) = match file.extension().is_some_and(|extension| extension == "jar") {
            true => ("java", "-jar"),
            false => ("jbang", "run"),
        };
        let program = tool::find(name, &format!("install it to run `{}`", binary.display()))?;
        Ok(Executable::new(&self.site, program, [action.into(), file]))
    }

    fn build_tool(&self) -> Result<(&'static BuildTool, PathBuf)> {
        let local = |name: &Path| Some(self.site.directory.join(name)).filter(|file| file.is_file());
        let find =
            |name: &str| tool::find(name, "install it, or name a built jar with the `binary` option in Pulumi.yaml");
        if let Some(executor) = &self.options.use_executor {
            let name = executor.file_name().and_then(|name| name.to_str());
            let unknown =
                || Diagnostic::error(format!("purlin does not support the executor `{}`", executor.display()));
            let tool = BUILD_TOOLS
                .iter()
                .find(|tool| name.is_some_and(|name| name == tool.name || Some(name) == tool.wrapper));
            return Ok((
                tool.ok_or_else(unknown)?,
                local(executor).map_or_else(|| find(&executor.to_string_lossy()), Ok)?,
            ));
        }
        let used = BUILD_TOOLS.iter().find(|tool| tool.markers.iter().any(|marker| local(marker.as_ref()).is_some()));
        let tool = used.ok_or_else(|| {
            Diagnostic::error(format!("`{}` has no build file", self.site.directory.display()))
                .with_help("add one for Maven, Gradle, sbt, Mill or scala-cli, or name a jar with the `binary` option")
        })?;
        Ok((tool, tool.wrapper.and_then(|wrapper| local(wrapper.as_ref())).map_or_else(|| find(tool.name), Ok)?))
    }
}

#[async_trait]
impl Language for Jvm {
    async fn prepare(&self, install: Install, events: &Events) -> Result<Box<dyn Ready>> {
        if let Some(binary) = &self.options.binary {
            return Ok(Box::new(self.prebuilt(binary)?));
        }
        let (tool, program) = self.build_tool()?;
        // Running builds too, and starting these tools twice is slow.
        if install == Install::Always {
            Tool::new(&program, &self.site.directory, "the program does not compile")
                .args(tool.build)
                .run(events)
                .await?;
        }
        Ok(Box::new(Executable::new(&self.site, program, tool.run)))
    }
}
