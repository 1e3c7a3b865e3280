//! Pulumi's plugins and dynamic providers.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;

use purlin_plugin::Release;

use crate::harness::{Lab, copy_folder, repository, tool};
use crate::languages::{disk, node_program, set_program, with_files};

const FILE: &str = "import pulumi
def File(name, text, token='files:index:File', package=None, **options):
    options = pulumi.ResourceOptions(version='1.2.3', **options)
    return pulumi.CustomResource(token, name, {'text': text, 'path': None}, options, package_ref=package)
";

/// Makes `file` in the project an executable that runs `script` on the current Python SDK.
pub(crate) fn write_python_executable(lab: &Lab, file: &str, script: &Path) {
    let python = tool("python/current/bin/python");
    let command = shlex::try_join([python.to_str().unwrap(), "-u", script.to_str().unwrap()]).unwrap();
    lab.write_executable(file, format!("#!/bin/sh\nexec {command} \"$@\"\n"));
}

/// A Python project with a stack, whose `File` is the `files` plugin's. The plugin is in `bin`, and not installed.
fn with_plugin(program: &str) -> Lab {
    let lab = with_files(program);
    lab.write("disk.py", FILE);
    write_python_executable(&lab, "bin/pulumi-resource-files", &repository("crates/cli/tests/e2e/plugins/files"));
    lab
}

/// Serves `body` at `path` on loopback, and nothing else.
fn serve(path: String, body: Vec<u8>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let (status, body) = if head[0].contains(&format!(" {path} ")) { (200, &body[..]) } else { (404, &[][..]) };
            write!(stream, "HTTP/1.1 {status} X\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len())
                .unwrap();
            stream.write_all(body).unwrap();
        }
    });
    url
}

#[test]
fn a_python_dynamic_provider_goes_through_a_lifecycle() {
    let lab = with_files("a = File('a', 'one')\nFile('b', a.size.apply(str))\npulumi.export('size', a.size)");
    lab.ok("up --yes");
    assert_eq!(disk(&lab), ["a=one", "b=3.0"]);
    lab.ok("preview --expect-no-changes");

    lab.ok("config set suffix .");
    set_program(&lab, "File('a', 'one', path='moved')\nFile('b', pulumi.Output.secret('hunter2hunter2'))");
    lab.ok("up --yes --skip-preview --diff").never_says("hunter2");
    assert_eq!(disk(&lab), ["b=hunter2hunter2.", "moved=one."]);
    lab.ok("stack export").never_says("hunter2");

    set_program(&lab, "File('c', path='.hidden')");
    lab.fails("preview").says_once("error:").says("must not be hidden").says("property: path");
    set_program(&lab, "File('c', 'too much')");
    lab.fails("up --yes --skip-preview")
        .says_once("error:")
        .says("OSError: the disk is full")
        .says("disk.py")
        .never_says("site-packages");

    std::fs::remove_file(lab.path("disk/moved")).unwrap();
    lab.ok("refresh --yes --skip-preview");
    lab.ok("stack export").never_says("moved");
    lab.ok("destroy --yes --skip-preview");
    assert_eq!(disk(&lab), [""; 0]);
}

#[test]
fn a_typescript_dynamic_provider_finishes_a_partial_create_and_deletes() {
    let lab = node_program(
        "index.ts",
        "import * as pulumi from '@pulumi/pulumi';
async function write(text: string) {
    require('fs').mkdirSync('disk', { recursive: true });
    require('fs').writeFileSync('disk/note', text);
    return { text };
}
const provider: pulumi.dynamic.ResourceProvider = {
    create: async (inputs) => {
        throw { id: 'note', properties: { ...inputs, ...(await write('half')) }, reasons: ['out of ink'] };
    },
    update: async (id, olds, news) => ({ outs: await write(news.text) }),
    delete: async () => require('fs').rmSync('disk/note'),
};
class Note extends pulumi.dynamic.Resource {}
export const id = new Note(provider, 'note', { text: 'one' }).id;
",
    )
    .env("PULUMI_NODEJS_TRANSPILE_ONLY", "true");
    lab.ok("stack init dev");
    lab.fails("up --yes --skip-preview").says_once("error:").says("out of ink");
    assert_eq!(disk(&lab), ["note=half"]);
    lab.ok("up --yes --skip-preview").says("1 updated");
    assert_eq!((disk(&lab), lab.ok("stack output id").stdout), (vec!["note=one".into()], "note\n".into()));

    lab.ok("destroy --yes --skip-preview");
    assert_eq!(disk(&lab), [""; 0]);
}

#[test]
fn a_downloaded_provider_goes_through_a_lifecycle() {
    let program = "loud = pulumi.runtime.invoke('files:index:shout', {'text': 'one'}, pulumi.InvokeOptions(version='1.2.3')).value
pulumi.export('path', File('a', loud['text']).path)
pulumi.export('text', File('b', pulumi.Output.secret('hunter2hunter2')).text)
package = pulumi.runtime.register_package('files', '1.2.3', '', 'notes', '2.0.0', 'bm90ZS0=')
File('c', 'three', 'notes:index:File', package)";
    let mut lab = with_plugin(program);
    lab.fails("preview").says_once("error:").says("plugin `files` 1.2.3 is not installed");

    let archive = lab.program("tar").args(["-czf", "-", "-C", "bin", "pulumi-resource-files"]).output().unwrap().stdout;
    let server = serve(format!("/1.2.3/pulumi-resource-files-v1.2.3-{}.tar.gz", Release::platform()), archive);
    lab.set_env("PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES", format!(".*={server}/${{VERSION}}"));
    lab.unset_env("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION");
    lab.fails("plugin install resource files 9.9.9").says("404");
    lab.fails("plugin install resource files 1.2.3 --checksum 00ff").says("not 00ff");
    assert_eq!(lab.ok("plugin ls --json").json(), serde_json::json!([]));

    lab.ok("config set files:prefix x-");
    lab.ok("up --yes").says_once("Downloading plugin files 1.2.3").never_says("hunter2").never_says("Traceback");
    assert_eq!(disk(&lab), ["note-c=three", "x-a=ONE", "x-b=hunter2hunter2"]);
    assert_eq!(lab.ok("stack output --json").json(), serde_json::json!({"path": "x-a", "text": "[secret]"}));
    lab.ok("preview --expect-no-changes");

    lab.write("disk/x-a", "edited");
    lab.ok("up --yes --skip-preview --refresh");
    assert_eq!(lab.read("disk/x-a"), "ONE");
    lab.write("disk/x-a", "unhealthy");
    lab.ok("refresh --yes --skip-preview").says("warning").says("the file is unhealthy").says("1 drifted");
    lab.ok("stack export").never_says("hunter2");
    lab.ok("destroy --yes --skip-preview");
    assert_eq!(disk(&lab), [""; 0]);

    assert_eq!(lab.ok("plugin ls --json").json()[0]["version"], "1.2.3");
    lab.fails("plugin rm resource files").says("--yes");
    lab.ok("plugin rm resource files '>=1.0.0 <2.0.0' --yes").says("Removed 1 plugin: files 1.2.3");
    lab.ok("plugin ls").says("No plugin is installed");
}

#[test]
fn removing_a_plugin_is_confirmed_like_any_other_removal() {
    let mut lab = Lab::new();
    lab.write("pulumi-resource-files", "#!/bin/sh\n");
    lab.ok("plugin install resource files 1.2.3 --file pulumi-resource-files");
    let mut terminal = lab.terminal("plugin rm --all", 80);
    terminal.expect("Remove files 1.2.3?");
    terminal.send("n\r");
    assert_eq!(terminal.wait().code(), Some(1));

    lab.set_env("PULUMI_SKIP_CONFIRMATIONS", "1");
    lab.ok("plugin rm --all").says("Removed 1 plugin: files 1.2.3");
}

#[test]
fn a_component_from_a_source_plugin_builds_children_and_serves_a_method() {
    let lab = with_plugin(
        "def stamp(args):
    if args.type_ == 'files:index:File':
        return pulumi.ResourceTransformResult({**args.props, 'extra': 'stamped'}, args.opts)
inputs = {'pages': {'home': File('title', 'Hello').path}, 'home': None}
class Site(pulumi.ComponentResource):
    def __init__(self, name, inputs, **options):
        super().__init__('site:index:Site', name, inputs, pulumi.ResourceOptions(**options), remote=True)
site = Site('site', inputs, transforms=[stamp])
pulumi.export('home', site.home)
pulumi.export('link', pulumi.runtime.call('site:index:Site/link', {'__self__': site, 'scheme': 'file'}, site)['link'])",
    );
    lab.ok("plugin install resource files 1.2.3 --file bin/pulumi-resource-files");
    copy_folder(&repository("crates/cli/tests/e2e/plugins/site"), &lab.path("site"));
    lab.link("site/node_modules", &tool("node/sdk/node_modules"));
    lab.write("Pulumi.yaml", lab.read("Pulumi.yaml") + "packages:\n  site: ./site\n");
    lab.ok("up --yes");
    assert_eq!(disk(&lab), ["home=title", "title=Hello"]);
    assert_eq!(lab.ok("stack output --json").json(), serde_json::json!({"home": "home", "link": "file://home"}));
    let state = lab.ok("stack export").json();
    let resources = state["deployment"]["resources"].as_array().unwrap();
    let page = resources.iter().find(|resource| resource["id"] == "home").unwrap();
    assert_eq!(page["urn"], "urn:pulumi:dev::demo::site:index:Site$files:index:File::home");
    assert_eq!(page["dependencies"], serde_json::json!(["urn:pulumi:dev::demo::files:index:File::title"]));
    assert_eq!(page["inputs"]["extra"], "stamped");

    lab.edit("__main__.py", "'pages'", "'leaves'");
    lab.fails("preview").says_once("error:").says("a site needs pages").says("__main__.py:9");
}

#[test]
fn a_plugin_that_dies_is_named_and_its_create_stays_on_record() {
    let lab = with_plugin("File('a', 'crash')").on_path("bin");
    lab.fails("up --yes --skip-preview").says("plugin `files` exited with code 3 when asked to create the resource");
    assert_eq!(lab.ok("stack export").json()["deployment"]["pending_operations"][0]["type"], "creating");

    lab.ok("stack init other");
    lab.write("bin/pulumi-resource-files", "#!/bin/sh\necho 'no licence' >&2\nexit 2\n");
    lab.fails("preview")
        .says_once("error:")
        .says("plugin `files` exited with code 2 before it was ready")
        .says_once("no licence");
}

#[test]
fn a_project_names_its_own_plugin_for_a_version() {
    let lab = with_plugin("File('a', 'one')");
    let project = lab.read("Pulumi.yaml");
    let declare = |entry: &str| lab.write("Pulumi.yaml", format!("{project}plugins:\n  providers:\n    - {entry}\n"));
    declare("{name: files, path: bim}");
    lab.fails("preview").says_once("error:").says("there is no plugin at `bim`").says("Pulumi.yaml:8");
    declare("{name: files, path: bin, version: 2.0.0}");
    lab.fails("preview").says("plugin `files` 1.2.3 is not installed");

    declare("{name: files, path: bin, version: v1.2.3}");
    lab.write_executable("elsewhere/pulumi-resource-files", "#!/bin/sh\nexit 2\n");
    let lab = lab.on_path("elsewhere");
    lab.ok("up --yes --skip-preview");
    assert_eq!(disk(&lab), ["a=one"]);
}
