//! Choosing a backend.

use serde_json::json;

use crate::harness::Lab;

fn url(lab: &Lab) -> String {
    lab.ok("whoami --json").json()["url"].as_str().unwrap().to_owned()
}

#[test]
fn the_variable_beats_the_project_which_beats_the_login() {
    let mut lab = Lab::new();
    assert_eq!(url(&lab), "file://~");
    lab.ok("login file://./state");
    assert_eq!(url(&lab), format!("file://{}", lab.path("state").display()));
    assert_eq!(lab.read("state/.pulumi/meta.yaml"), "version: 1\n");

    lab.write("Pulumi.yaml", "name: demo\nruntime: yaml\nbackend:\n  url: file:///from/project\n");
    assert_eq!(url(&lab), "file:///from/project");
    lab.ok("login --local").says("overrides the login");
    lab.set_env("PULUMI_BACKEND_URL", "file:///from/variable");
    assert_eq!(url(&lab), "file:///from/variable");
    lab.ok("logout").says("Logged out of file://~");
    lab.ok("logout").says("Not logged in");
}

#[test]
fn a_pulumi_cloud_login_is_explained_and_never_changed() {
    let lab = Lab::of_project("name: demo\nruntime: yaml\n");
    let path = lab.pulumi_home().join("credentials.json");
    let credentials =
        json!({"current": "https://api.pulumi.com", "accessTokens": {"https://api.pulumi.com": "pul-123"}});
    fs_err::write(&path, credentials.to_string()).unwrap();

    for command in ["stack ls", "preview -s dev", "whoami", "login"] {
        lab.fails(command).says("Pulumi Cloud").says("pulumi stack export").never_says("pul-123");
    }
    lab.ok("up --sandbox --yes -f");
    lab.ok("login --local").says("Pulumi is still logged in");
    lab.ok("stack ls").says("sandbox");
    lab.ok("logout --all");
    lab.fails("logout").says("pulumi logout");
    assert_eq!(fs_err::read_to_string(&path).unwrap(), credentials.to_string());
}

/// Each is refused before any request is made.
#[test]
fn a_url_that_cannot_be_honoured_is_refused_by_name() {
    let lab = Lab::new();
    for (url, complaint) in [
        ("state", "has no scheme"),
        ("postgres://db/state", "`postgres://` backends"),
        ("s3://me:hunter2@state", "a user or a password"),
        ("s3://?endpoint=http://127.0.0.1:1", "not the name of a bucket"),
        ("s3://state?endpoint=http://127.0.0.1:1&regoin=x", "parameter `regoin`"),
        ("s3://state?endpoint=http://127.0.0.1:1&disableSSL=maybe", "true or false"),
        ("s3://state?endpoint=http://127.0.0.1:1", "no AWS credentials"),
        ("azblob://state?domain=127.0.0.1:1", "no Azure storage account"),
    ] {
        lab.fails(["login", url]).says(complaint).never_says("hunter2");
    }
    assert!(!lab.pulumi_home().join("credentials.json").exists());
}
