//! Charts from a repository, a URL and an OCI registry, each behind a password.

mod full {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;
    use std::path::{Path, PathBuf};

    use base64::prelude::{BASE64_STANDARD, Engine};
    use ring::digest::{SHA256, digest};
    use serde_json::json;

    use crate::helm::{PASSWORD, Store, UP};

    const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

    fn sha256(bytes: &[u8]) -> String {
        format!("sha256:{}", hex::encode(digest(&SHA256, bytes)))
    }

    /// Serves a folder to those who have the password, and returns the address.
    fn serve(folder: PathBuf) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let login = format!("Basic {}", BASE64_STANDARD.encode(format!("reader:{PASSWORD}")));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let head: Vec<_> =
                    BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
                let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
                let (status, body) = match std::fs::read(folder.join(path.trim_start_matches('/'))) {
                    _ if !head.iter().any(|line| line.ends_with(&login)) => ("401 Unauthorized", Vec::new()),
                    Ok(body) => ("200 OK", body),
                    Err(_) => ("404 Not Found", Vec::new()),
                };
                let headers = format!(
                    "HTTP/1.1 {status}\r\nConnection: close\r\nWWW-Authenticate: Basic realm=\"charts\"\r\n\
                     Content-Type: {MANIFEST}\r\nContent-Length: {}\r\nDocker-Content-Digest: {}\r\n\r\n",
                    body.len(),
                    sha256(&body),
                );
                let _ = stream.write_all(&[headers.into_bytes(), body].concat());
            }
        });
        address
    }

    /// Publishes version 0.1.0 in a registry, and that and 0.2.0 in a repository.
    fn publish(store: &Store) -> String {
        let lab = &store.lab;
        lab.helm("package chart -d served");
        lab.helm("package chart -d served --version 0.2.0");
        lab.helm("repo index served");
        let blobs = Path::new("served/v2/charts/store/blobs");
        let blob = |kind: &str, bytes: Vec<u8>| {
            lab.write(blobs.join(sha256(&bytes)), &bytes);
            json!({ "mediaType": format!("application/vnd.cncf.helm.{kind}"), "digest": sha256(&bytes), "size": bytes.len() })
        };
        let config = blob("config.v1+json", json!({ "name": "store", "version": "0.1.0" }).to_string().into_bytes());
        let layer = blob("chart.content.v1.tar+gzip", std::fs::read(lab.path("served/store-0.1.0.tgz")).unwrap());
        let manifest =
            json!({ "schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": [layer] }).to_string();
        for name in ["0.1.0".to_owned(), sha256(manifest.as_bytes())] {
            lab.write(blobs.with_file_name("manifests").join(name), &manifest);
        }
        serve(lab.path("served"))
    }

    fn downloads(major: u8) {
        let store = Store::new("repository", major);
        let (lab, password, address) = (&store.lab, store.with_password(), publish(&store));
        let login = json!({ "username": "reader", "password": password });
        let mut repository = login.clone();
        repository["repo"] = format!("http://{address}").into();

        store.declare(json!({ "chart": "store", "repositoryOpts": { "repo": repository["repo"] } }));
        lab.fails("preview --sandbox").says("cannot download the chart `store`").says("401");
        store.declare(json!({ "chart": format!("http://{address}/store-0.1.0.tgz"), "repositoryOpts": login }));
        lab.ok("preview --sandbox");
        let from_registry = json!({ "chart": format!("oci://{address}/charts/store"), "version": "0.1.0", "plainHttp": true, "repositoryOpts": login });
        store.declare_as("kubernetes:helm.sh/v4:Chart", from_registry, json!({}));
        lab.ok("preview --sandbox").says("Deployment");

        let pulls = || lab.read("calls.log").matches(" pull --").count();
        let before = pulls();
        store.declare(json!({ "chart": "store", "repositoryOpts": repository, "skipAwait": true }));
        lab.ok(UP);
        assert_eq!((&store.outputs()["status"]["version"], pulls()), (&json!("0.2.0"), before + 1));
        store.declare(json!({ "chart": "store", "version": "0.2.0", "repositoryOpts": repository, "skipAwait": true }));
        lab.ok("preview --sandbox --expect-no-changes");
        assert_eq!(pulls(), before + 1);
        store.assert_nowhere(PASSWORD);
    }

    #[test]
    fn a_password_gets_the_chart_and_stays_off_the_command_line_of_helm_3() {
        downloads(3);
    }

    #[test]
    fn a_password_gets_the_chart_and_stays_off_the_command_line_of_helm_4() {
        downloads(4);
    }

    #[test]
    fn a_login_keeps_the_certificates_of_an_added_repository_with_either_helm() {
        for major in [3, 4] {
            let mut store = Store::new("added", major);
            let (password, url) = (store.with_password(), format!("http://{}", publish(&store)));
            store.lab.set_env("HELM_REPOSITORY_CONFIG", "added.yaml");
            let add = |authority: &str| {
                let entry = json!({ "name": "own", "url": url, "username": "stale", "caFile": authority });
                store.lab.write("added.yaml", json!({ "repositories": [entry] }).to_string());
            };
            let login = json!({ "username": "reader", "password": password });
            for chart in ["own/store".to_owned(), format!("{url}/store-0.1.0.tgz")] {
                store.declare(json!({ "chart": chart, "repositoryOpts": login }));
                add("");
                store.lab.ok("preview --sandbox");
                // Helm reads the authority's file whatever the scheme, so a missing one shows that it was passed on.
                add("authority.pem");
                store.lab.fails("preview --sandbox").says("authority.pem");
            }
            store.declare(json!({ "chart": "other/store", "repositoryOpts": login }));
            store.lab.fails("preview --sandbox").says("Helm has no repository named `other`");
        }
    }

    #[test]
    fn missing_dependencies_are_named_or_fetched_once() {
        let store = Store::new("dependencies", 3);
        let dependency = "{name: store, version: 0.1.0, repository: 'file://../chart'}";
        store.lab.write(
            "suite/Chart.yaml",
            format!("apiVersion: v2\nname: suite\nversion: 1.0.0\ndependencies: [{dependency}]\n"),
        );
        store.declare(json!({ "chart": "./suite" }));
        store.lab.fails("preview --sandbox").says("lacks its dependencies: store").says("`dependencyUpdate`");
        store.declare(json!({ "chart": "./suite", "dependencyUpdate": true, "skipAwait": true, "lint": true }));
        store.lab.ok(UP);
        assert_ne!(store.uid(), "");
        std::fs::remove_dir_all(store.lab.path("suite/charts")).unwrap();
        store.lab.ok("preview --sandbox --expect-no-changes");
    }
}
