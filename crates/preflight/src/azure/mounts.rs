//! Container volumes mounted where the image has a file.

use purlin_model::Diagnostic;

use crate::Rule;
use crate::node::Node;
use crate::rule::Subject;

pub(super) const MOUNT_ON_FILE: Rule = Rule {
    id: "azure-mount-on-file",
    summary: "A container's volume is mounted on a file",
    explanation: "Azure Container Instances mounts every volume as a folder. If the image has a file at that path, the \
        container never starts, and the deployment times out after 30 minutes.\n\n\
        It is an error when the path, or a folder above it, is known to be a file in that image. It is a warning when \
        the path only looks like a settings file, because any name can be a folder.\n\n\
        Mount the folder that holds the file, which hides the image's other files there, or supply the file through a \
        secret volume.",
    source: "https://github.com/pulumi/pulumi-azure-native/issues/2580",
    types: &["azure-native:containerinstance:ContainerGroup", "azure-native:containerinstance:ContainerGroupProfile"],
    check,
};

/// Files that images are known to have, by repository. Add one only after looking in the image.
const KNOWN_FILES: &[(&str, &str)] = &[("nginx", "/etc/nginx/nginx.conf")];

const SETTINGS_EXTENSIONS: &[&str] =
    &["conf", "cnf", "cfg", "ini", "yml", "yaml", "json", "toml", "properties", "pem", "crt", "key", "txt", "env"];

fn check(group: &Subject<'_>) -> Vec<Diagnostic> {
    let containers = [group.at("initContainers").items(), group.at("containers").items()].concat();
    let each = containers.iter().flat_map(|container| {
        let mounts = container.at("volumeMounts").items();
        mounts.into_iter().filter_map(|mount| check_mount(container, &mount.at("mountPath")))
    });
    each.collect()
}

fn check_mount(container: &Node<'_>, mount: &Node<'_>) -> Option<Diagnostic> {
    let written = mount.text()?;
    let path = segments(written);
    let (name, image) = (container.at("name"), container.at("image"));
    let known = KNOWN_FILES.iter().filter(|(owner, _)| image.text().map(repository) == Some(owner));
    let fix = |file: &[&str]| {
        let folder = mount.quote(&format!("/{}", file.split_last().map_or(&[][..], |(_, folder)| folder).join("/")));
        format!("mount the folder {folder} instead, which hides the image's other files there, or use a secret volume")
    };

    if let Some(file) = known.map(|(_, file)| segments(file)).find(|file| path.starts_with(file)) {
        let place = if file == path { "is a file" } else { "lies under a file" };
        let message = format!("container {name} mounts a volume on {mount}, which {place} in the image {image}");
        let detail = "Azure mounts a volume as a folder, so the container would never start.";
        return Some(mount.error(message).with_detail(detail).with_help(fix(&file)));
    }
    let looks_like_file = !written.ends_with('/') && path.last().is_some_and(|last| is_settings_file(last));
    looks_like_file.then(|| {
        let message = format!("container {name} mounts a volume on {mount}, which looks like a file");
        mount.warning(message).with_detail("Azure mounts a volume as a folder.").with_help(fix(&path))
    })
}

fn is_settings_file(name: &str) -> bool {
    let extension = name.rsplit_once('.').map(|(_, extension)| extension.to_lowercase());
    !name.starts_with('.') && extension.is_some_and(|extension| SETTINGS_EXTENSIONS.contains(&extension.as_str()))
}

fn segments(path: &str) -> Vec<&str> {
    path.split('/').fold(Vec::new(), |mut segments, segment| {
        match segment {
            "" | "." => {}
            ".." => _ = segments.pop(),
            name => segments.push(name),
        }
        segments
    })
}

/// An image's name without its tag, its digest, or the parts that Docker Hub implies.
fn repository(image: &str) -> &str {
    let name = image.split_once('@').map_or(image, |(name, _)| name);
    let name = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(name, |(name, _)| name);
    let on_hub = name.split_once('/').filter(|(host, _)| *host == "docker.io" || host.ends_with(".docker.io"));
    let name = on_hub.map_or(name, |(_, name)| name);
    name.strip_prefix("library/").unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use purlin_model::signature::UNKNOWN;
    use purlin_model::{ResourceState, Severity};
    use serde_json::json;

    use super::MOUNT_ON_FILE;
    use crate::testing::{assert_error, assert_warning, findings, resource};

    fn group(image: &str, path: &str) -> [ResourceState; 1] {
        let container = json!({"name": "proxy", "image": image, "volumeMounts": [{"mountPath": path}]});
        [resource(
            "azure-native:containerinstance/v20230501:ContainerGroup",
            "group",
            json!({"containers": [container]}),
        )]
    }

    fn severity(image: &str, path: &str) -> Option<Severity> {
        let found = findings(&MOUNT_ON_FILE, group(image, path));
        assert!(found.len() <= 1, "{found:?}");
        found.first().map(|finding| finding.severity)
    }

    #[test]
    fn a_finding_names_the_folder_to_mount_instead() {
        let mount = "container `proxy` mounts a volume on `/etc/nginx/nginx.conf`, which";
        let known = format!("{mount} is a file in the image `nginx`");
        assert_error(&MOUNT_ON_FILE, group("nginx", "/etc/nginx/nginx.conf"), &known);
        assert_warning(
            &MOUNT_ON_FILE,
            group("me/nginx", "/etc/nginx/nginx.conf"),
            &format!("{mount} looks like a file"),
        );
    }

    #[test]
    fn a_known_file_is_an_error_however_it_is_spelt() {
        for image in ["nginx", "nginx:1.27", "library/nginx", "docker.io/library/nginx@sha256:00"] {
            for path in ["/etc/nginx/nginx.conf", "/etc//nginx/./x/../nginx.conf/", "/etc/nginx/nginx.conf/more"] {
                assert_eq!(severity(image, path), Some(Severity::Error), "{image} {path}");
            }
        }
    }

    #[test]
    fn the_same_path_in_another_image_is_only_a_suspicion() {
        for image in ["example.com/nginx", "example.com:5000/nginx", "me/nginx", UNKNOWN] {
            assert_eq!(severity(image, "/etc/nginx/nginx.conf"), Some(Severity::Warning), "{image}");
        }
    }

    #[test]
    fn folders_and_unknown_paths_pass() {
        let dotted = ["/etc/nginx/conf.d", "/root/.ssh", "/var/lib/app/v1.2", "/etc/letsencrypt/live/example.com"];
        for path in dotted.into_iter().chain(["/etc/nginx", "/config/app.yml/", "/app/.env", "/", UNKNOWN]) {
            assert_eq!(severity("nginx", path), None, "{path}");
        }
    }
}
