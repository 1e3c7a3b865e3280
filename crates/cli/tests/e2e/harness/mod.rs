//! A scratch machine for the real binary: its own home, its own project folder and a cleared environment.
//!
//! ```text
//! let lab = Lab::example("azure-containers").python("current");
//! lab.ok("up --sandbox --yes").says("publicIP");
//! assert_eq!(lab.ok("stack output --json -s sandbox").json()["storageKey"], "[secret]");
//! ```

mod cluster;
mod output;
mod terminal;

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use fs_err as fs;
use tempfile::TempDir;

pub use self::cluster::shared_kubeconfig;
pub use self::output::{Output, Running};
pub use self::terminal::Terminal;

/// The binary under test.
pub const PURLIN: &str = env!("CARGO_BIN_EXE_purlin");

/// The passphrase of every stack that is not a sandbox stack.
pub const PASSPHRASE: &str = "correct horse battery staple";

/// How long anything may take on a loaded machine before the test fails.
const DEADLINE: Duration = Duration::from_secs(420);

/// A path in this repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().join(path)
}

/// A path among the tools that `scripts/tools` installs, such as `python/current`. It must exist.
pub fn tool(path: &str) -> PathBuf {
    let variable = |name| env::var_os(name).map(PathBuf::from);
    let cache = || variable("XDG_CACHE_HOME").unwrap_or_else(|| variable("HOME").unwrap().join(".cache"));
    let tool = variable("PURLIN_TEST_TOOLS").unwrap_or_else(|| cache().join("purlin-test-tools")).join(path);
    assert!(tool.exists(), "{} is missing: scripts/test installs it", tool.display());
    tool
}

/// Polls until `condition` holds.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < DEADLINE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Every file under `folder`, without following links.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        match entry.file_type().unwrap() {
            kind if kind.is_dir() => files.extend(files_under(&entry.path())),
            kind if kind.is_file() => files.push(entry.path()),
            _ => {}
        }
    }
    files.sort();
    files
}

/// Copies a folder, less what running a program leaves in it.
pub fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let name = entry.file_name();
        if ["venv", "node_modules", "__pycache__", "target"].iter().any(|left| name == *left) {
            continue;
        }
        if entry.path().is_dir() {
            copy_folder(&entry.path(), &to.join(name));
        } else {
            fs::copy(entry.path(), to.join(name)).unwrap();
        }
    }
}

/// A command line: one string, split as a shell would, or the words themselves.
pub trait Words {
    fn words(self) -> Vec<String>;
}

impl Words for &str {
    fn words(self) -> Vec<String> {
        shlex::split(self).unwrap()
    }
}

impl Words for &String {
    fn words(self) -> Vec<String> {
        self.as_str().words()
    }
}

impl Words for String {
    fn words(self) -> Vec<String> {
        self.as_str().words()
    }
}

impl Words for &[&str] {
    fn words(self) -> Vec<String> {
        self.iter().map(ToString::to_string).collect()
    }
}

impl<const N: usize> Words for [&str; N] {
    fn words(self) -> Vec<String> {
        self.as_slice().words()
    }
}

/// One test's machine. Dropping it stops its sandbox and removes its files.
pub struct Lab {
    scratch: TempDir,
    variables: BTreeMap<OsString, OsString>,
}

impl Default for Lab {
    fn default() -> Self {
        Self::new()
    }
}

impl Lab {
    /// A machine with an empty project folder.
    pub fn new() -> Self {
        let parent = fs::canonicalize(env::temp_dir()).unwrap();
        let scratch = tempfile::Builder::new().prefix("purlin-").tempdir_in(parent).unwrap();
        let mut lab = Self { scratch, variables: BTreeMap::new() };
        let temporary = lab.root().join("tmp");
        for folder in [&lab.project(), &lab.pulumi_home(), &temporary] {
            fs::create_dir_all(folder).unwrap();
        }
        let path = env::var_os("PATH").unwrap();
        let without_pulumi = env::split_paths(&path).filter(|folder| !folder.join("pulumi").exists());
        lab.set_env("PATH", env::join_paths(without_pulumi).unwrap());
        lab.set_env("HOME", lab.root().join("home"));
        lab.set_env("PULUMI_HOME", lab.pulumi_home());
        lab.set_env("TMPDIR", temporary);
        lab.set_env("USER", "tester");
        lab.set_env("LANG", "C.UTF-8");
        lab.set_env("PULUMI_CONFIG_PASSPHRASE", PASSPHRASE);
        lab.set_env("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "true");
        lab.set_env("AWS_EC2_METADATA_DISABLED", "true");
        lab
    }

    /// A machine whose project is a copy of `examples/<name>`, less any stack files from trying it by hand.
    pub fn example(name: &str) -> Self {
        let lab = Self::copy_of(&format!("examples/{name}"));
        for file in files_under(&lab.project()) {
            let name = file.file_name().unwrap().to_string_lossy();
            if name.starts_with("Pulumi.") && name != "Pulumi.yaml" {
                fs::remove_file(&file).unwrap();
            }
        }
        lab
    }

    /// A machine whose project is a copy of a folder of this repository.
    pub fn copy_of(folder: &str) -> Self {
        let lab = Self::new();
        copy_folder(&repository(folder), &lab.project());
        lab
    }

    /// A machine whose `Pulumi.yaml` is `content`.
    pub fn of_project(content: &str) -> Self {
        let lab = Self::new();
        lab.write("Pulumi.yaml", content);
        lab
    }

    /// A machine with a Python project named `demo`, on the current SDKs, whose `__main__.py` is `program`.
    pub fn python_program(program: &str) -> Self {
        let lab = Self::of_project("name: demo\nruntime:\n  name: python\n  options:\n    virtualenv: venv\n");
        lab.write("__main__.py", program);
        lab.python("current")
    }

    /// As [`Lab::virtualenv`], with one of those for Azure's SDKs, such as `current`.
    #[must_use]
    pub fn python(self, name: &str) -> Self {
        self.virtualenv(&format!("python/{name}"))
    }

    /// Links a virtualenv among the tools into the project as `venv`. The project's `requirements.txt` is removed, so
    /// that nothing is ever installed into what other tests share.
    #[must_use]
    pub fn virtualenv(self, path: &str) -> Self {
        self.link("venv", &tool(path));
        let _ = fs::remove_file(self.path("requirements.txt"));
        self
    }

    /// Sets a variable for every later command.
    #[must_use]
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.set_env(name, value);
        self
    }

    /// Sets a variable for every later command.
    pub fn set_env(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.variables.insert(name.into(), value.as_ref().into());
    }

    /// Sets several variables for every later command.
    #[must_use]
    pub fn envs(self, variables: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<OsStr>)>) -> Self {
        variables.into_iter().fold(self, |lab, (name, value)| lab.env(name.as_ref(), value))
    }

    /// Removes a variable for every later command.
    pub fn unset_env(&mut self, name: &str) {
        self.variables.remove(OsStr::new(name));
    }

    /// Puts `folder` first on `PATH`. A relative one is in the project.
    #[must_use]
    pub fn on_path(self, folder: impl Into<PathBuf>) -> Self {
        let rest = env::split_paths(&self.variables[OsStr::new("PATH")]);
        let path = env::join_paths(std::iter::once(self.path(folder.into())).chain(rest)).unwrap();
        self.env("PATH", path)
    }

    /// Puts `folder` last on `PATH`, where it hides no other program.
    #[must_use]
    pub fn last_on_path(self, folder: impl Into<PathBuf>) -> Self {
        let others = env::split_paths(&self.variables[OsStr::new("PATH")]);
        let path = env::join_paths(others.chain([folder.into()])).unwrap();
        self.env("PATH", path)
    }

    /// Lets package managers find this machine's registry settings and caches, for tests that install packages.
    #[must_use]
    pub fn with_package_managers(mut self) -> Self {
        const PREFIXES: [&str; 10] =
            ["PIP_", "UV_", "NPM_", "GO", "CARGO_HOME", "RUSTUP_", "SSL_", "REQUESTS_", "NODE_EXTRA_", "JAVA_"];
        self.variables.extend(env::vars_os().filter(|(name, _)| {
            let name = name.to_string_lossy().to_uppercase();
            name == "HOME" || name.ends_with("_PROXY") || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        }));
        self
    }

    /// Lets Cargo build offline, on the versions that the repository has locked, in the folder that all tests share.
    #[must_use]
    pub fn with_cargo(self) -> Self {
        fs::copy(repository("Cargo.lock"), self.path("Cargo.lock")).unwrap();
        self.with_package_managers()
            .env("CARGO_TARGET_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/rust-programs"))
            .env("CARGO_NET_OFFLINE", "true")
            .env("CARGO_INCREMENTAL", "0")
            .env("CARGO_PROFILE_DEV_DEBUG", "false")
    }

    /// Has purlin take Terraform providers from the tools' mirror.
    #[must_use]
    pub fn with_terraform_providers(self) -> Self {
        self.env("PURLIN_PROVIDER_MIRROR", tool("terraform/mirror"))
    }

    /// The variables that point a client at the running parts of this machine's sandbox.
    pub fn sandbox_variables(&self) -> BTreeMap<String, String> {
        serde_json::from_value(self.ok("sandbox env --json").json()).unwrap()
    }

    /// The folder that holds everything of this machine's.
    pub fn root(&self) -> &Path {
        self.scratch.path()
    }

    /// The folder that commands run in.
    pub fn project(&self) -> PathBuf {
        self.root().join("project")
    }

    /// `PULUMI_HOME`.
    pub fn pulumi_home(&self) -> PathBuf {
        self.root().join("home/.pulumi")
    }

    /// A path relative to the project.
    pub fn path(&self, file: impl AsRef<Path>) -> PathBuf {
        self.project().join(file)
    }

    /// Writes a file of the project, and the folders above it.
    pub fn write(&self, file: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Writes a file of the project that can be run.
    pub fn write_executable(&self, file: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        self.write(&file, content);
        fs::set_permissions(self.path(file), PermissionsExt::from_mode(0o755)).unwrap();
    }

    /// Reads a file of the project.
    pub fn read(&self, file: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    /// Replaces `old`, which must be there, throughout a file of the project.
    #[track_caller]
    pub fn edit(&self, file: &str, old: &str, new: &str) {
        let content = self.read(file);
        assert!(content.contains(old), "{file} does not contain {old:?}");
        self.write(file, content.replace(old, new));
    }

    /// Makes `file` in the project a link to `target`.
    pub fn link(&self, file: &str, target: &Path) {
        let _ = fs::remove_file(self.path(file));
        std::os::unix::fs::symlink(target, self.path(file)).unwrap();
    }

    /// Every file of this machine that contains `text`.
    pub fn files_containing(&self, text: &str) -> Vec<PathBuf> {
        let contains =
            |file: &PathBuf| fs::read(file).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(text));
        files_under(self.root()).into_iter().filter(contains).collect()
    }

    /// Any program, set to run in the project with this machine's environment.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.project()).env_clear().envs(&self.variables).stdin(Stdio::null());
        command
    }

    /// A purlin command, to adjust before [`Lab::execute`] or [`Lab::start`].
    pub fn command(&self, line: impl Words) -> Command {
        let mut command = self.program(PURLIN);
        command.args(line.words());
        command
    }

    /// Starts a command in the background, with its output captured.
    pub fn start(&self, command: &mut Command) -> Running {
        Running::start(command, self.root())
    }

    /// Runs a command to its end.
    #[track_caller]
    pub fn execute(&self, command: &mut Command) -> Output {
        self.start(command).wait()
    }

    /// Starts purlin in the background.
    pub fn spawn(&self, line: impl Words) -> Running {
        self.start(&mut self.command(line))
    }

    /// Runs purlin, however it ends.
    #[track_caller]
    pub fn run(&self, line: impl Words) -> Output {
        self.spawn(line).wait()
    }

    /// Runs purlin with `input` on its standard input.
    #[track_caller]
    pub fn run_with_input(&self, line: impl Words, input: impl AsRef<[u8]>) -> Output {
        let file = tempfile::NamedTempFile::new_in(self.root()).unwrap();
        fs::write(file.path(), input).unwrap();
        self.execute(self.command(line).stdin(file.reopen().unwrap()))
    }

    /// Runs purlin, which must succeed.
    #[track_caller]
    pub fn ok(&self, line: impl Words) -> Output {
        self.run(line).succeeded()
    }

    /// Runs purlin, which must fail with a message rather than a panic.
    #[track_caller]
    pub fn fails(&self, line: impl Words) -> Output {
        self.run(line).failed()
    }

    /// Starts purlin on a pseudo-terminal that is `columns` wide.
    pub fn terminal(&self, line: impl Words, columns: u16) -> Terminal {
        Terminal::start(self.command(line), columns)
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        self.leave_shared_cluster();
        let _ = self.command("sandbox stop").stdout(Stdio::null()).stderr(Stdio::null()).status();
    }
}
