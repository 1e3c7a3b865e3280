//! `awsx.ecr.Image`, with buildah, podman and a real registry that asks for a login.

use std::net::{TcpListener, TcpStream};

use serde_json::json;

use super::{boto, operations, outputs, program};
use crate::harness::{Lab, Running, tool, wait_until};

/// The login that moto's ECR gives for the registry `123456789012`, and its bcrypt hash.
const PASSWORD: &str = "123456789012-auth-token";
const HTPASSWD: &str = "AWS:$2b$04$3jqpBF98v.6zj3VstWx6De2BrAWgcS5QdkDZo/qp9oc7Ju0WixiAW";

fn start_registry(lab: &Lab) -> (Running, String) {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let config = json!({
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": lab.root().join("registry")}},
        "http": {"addr": address},
        "auth": {"htpasswd": {"realm": "test", "path": lab.path("htpasswd")}},
    });
    lab.write("htpasswd", HTPASSWD);
    lab.write("registry.yaml", config.to_string());
    let registry =
        lab.start(lab.program(tool("images/registry/usr/bin/docker-registry")).args(["serve", "registry.yaml"]));
    wait_until("the registry listens", || TcpStream::connect(&address).is_ok());
    (registry, address)
}

/// Puts a script first on the path under `name`. It notes each command line in `calls`, and then runs `rest`.
fn stand_in(lab: &mut Lab, name: &str, rest: &str) {
    lab.write_executable(
        format!("bin/{name}"),
        format!("#!/bin/sh\necho \"$*\" >>{}\n{rest}\n", lab.path("calls").display()),
    );
    let path =
        format!("{}:{}:{}", lab.path("bin").display(), std::env::var("PATH").unwrap(), tool("moto/bin").display());
    lab.set_env("PATH", path);
    lab.set_env("PURLIN_IMAGE_BUILDER", name);
}

fn calls(lab: &Lab, verb: &str) -> Vec<String> {
    lab.read("calls").lines().filter(|line| line.starts_with(verb)).map(str::to_owned).collect()
}

fn write_context(lab: &Lab) {
    lab.write("app/Dockerfile", "FROM scratch\nCOPY greeting /greeting\n");
    lab.write("app/greeting", "hello");
    lab.write("app/.dockerignore", "*.log\n");
}

mod full {
    use super::*;

    #[test]
    fn buildah_pushes_an_image_and_builds_it_again_only_when_its_context_changes() {
        push_and_rebuild("buildah", "");
    }

    #[test]
    fn podman_pushes_an_image_and_builds_it_again_only_when_its_context_changes() {
        push_and_rebuild("podman", "--cgroup-manager cgroupfs --events-backend none");
    }

    fn push_and_rebuild(builder: &str, flags: &str) {
        let mut lab = program(
        "import os
pushed = awsx.ecr.Image('app', repository_url=os.environ['REGISTRY'] + '/app', registry_id='123456789012', context='app', image_tag='latest')
pulumi.export('uri', pushed.image_uri)",
    );
        let (_registry, address) = start_registry(&lab);
        let storage = lab.root().join("storage").display().to_string();
        lab.write("../home/.config/containers/policy.json", r#"{"default": [{"type": "insecureAcceptAnything"}]}"#);
        lab.set_env("CONTAINERS_HELPER_BINARY_DIR", tool("images/env/lib/podman"));
        lab.set_env("BUILDAH_ISOLATION", "chroot");
        lab.set_env("REGISTRY", &address);
        let (helpers, real) = (tool("images/env/bin"), tool(&format!("images/env/bin/{builder}")));
        let (helpers, real) = (helpers.display(), real.display());
        let confined = format!(
            "PATH={helpers}:$PATH exec {real} {flags} --storage-driver vfs --root {storage} --runroot {storage}/run \"$@\""
        );
        stand_in(&mut lab, builder, &confined);
        write_context(&lab);

        // The greeting that the registry's copy of the exported image holds.
        let greeting = || {
            let digest =
                outputs(&lab)["uri"].as_str().unwrap().strip_prefix(&format!("{address}/app@")).unwrap().to_owned();
            let script = format!(
            "import io, requests, tarfile
get = lambda path: requests.get('http://{address}/v2/app/' + path, auth=('AWS', '{PASSWORD}'), headers={{'Accept': 'application/vnd.oci.image.manifest.v1+json'}})
layer = get('blobs/' + get('manifests/{digest}').json()['layers'][0]['digest']).content
print(json.dumps(tarfile.open(fileobj=io.BytesIO(layer)).extractfile('greeting').read().decode()))"
        );
            boto(&lab, &script)
        };
        lab.ok("up --sandbox --yes");
        assert_eq!((greeting(), calls(&lab, "build").len()), (json!("hello"), 1));
        assert_eq!(lab.files_containing(PASSWORD), [""; 0].map(std::path::PathBuf::from));

        lab.write("app/debug.log", "ignored");
        lab.ok("up --sandbox --yes --skip-preview --expect-no-changes");
        assert_eq!(calls(&lab, "build").len(), 1);

        lab.write("app/greeting", "goodbye");
        lab.ok("up --sandbox --yes --skip-preview").says("1 updated");
        assert_eq!((greeting(), calls(&lab, "build").len()), (json!("goodbye"), 2));

        lab.write("app/Dockerfile", "FROM scratch\nCOPY missing /\n");
        lab.fails("up --sandbox --yes --skip-preview").says(&format!("`{builder} build` exited")).says("missing");
        assert_eq!(greeting(), "goodbye");
    }

    #[test]
    fn images_show_in_a_preview_when_their_tags_are_alike_or_unknown() {
        let lab = program(
            "url = awsx.ecr.Repository('app').url
for name, tag in {'web': None, 'worker': None, 'later': url.apply(lambda url: url[:4])}.items():
    awsx.ecr.Image(name, repository_url=url, context='app', image_tag=tag)",
        );
        write_context(&lab);
        let preview = operations(&lab);
        assert_eq!(["web", "worker", "later"].map(|name| &preview[format!("awsx.BuiltImage {name}")]), ["create"; 3]);
    }

    /// No Docker engine runs in the tests, so a script stands in for its client.
    #[test]
    fn docker_gets_secrets_off_its_command_line_and_a_sandbox_pushes_only_to_loopback() {
        let mut lab = program(
            "token = pulumi.Output.secret('2'.join(['hunter', '']))
for tag, url in {'local': '127.0.0.1:1/app', 'ecr': awsx.ecr.Repository('app').url}.items():
    image = awsx.ecr.Image(tag, repository_url=url, context='app', image_tag=tag, platform='linux/arm64', args={'TOKEN': token})
    pulumi.export(tag, image.image_uri)",
        );
        let docker = r#"case $1 in
build) [ ${#TOKEN} = 7 ] && echo sha256:built >"$7" ;;
push) echo "local: digest: sha256:pushed size: 1" ;;
esac"#;
        stand_in(&mut lab, "docker", docker);
        write_context(&lab);
        let preview = operations(&lab);
        assert_eq!([&preview["awsx.BuiltImage ecr"], &preview["awsx.BuiltImage local"]], ["create"; 2]);

        lab.ok("up --sandbox --yes --skip-preview").says_once("built and not pushed");
        assert_eq!(calls(&lab, "push"), ["push 127.0.0.1:1/app:local"]);
        assert!(
            calls(&lab, "build").iter().all(|call| call.ends_with("--platform=linux/arm64 --build-arg=TOKEN ./app"))
        );
        assert_eq!(outputs(&lab)["local"], "127.0.0.1:1/app@sha256:pushed");
        assert!(outputs(&lab)["ecr"].as_str().unwrap().ends_with("@sha256:built"));
        assert!(lab.files_containing("hunter2").is_empty());
    }
}
