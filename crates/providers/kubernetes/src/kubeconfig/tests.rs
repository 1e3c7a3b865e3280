use super::*;

const CLUSTER: &str = "
current-context: main
contexts:
- {name: main, context: {cluster: east, user: admin, namespace: apps}}
clusters:
- {name: east, cluster: {server: 'east.invalid:6443/', certificate-authority: ca.crt}}
- {name: west, cluster: {server: 'https://west.invalid'}}
";

fn select(user: &str, context: Option<&str>) -> Result<Selection, Unusable> {
    let text = format!("{CLUSTER}users: [{{name: admin, user: {user}}}]");
    Selection::of(&Document::parse(&text, "the file").unwrap(), context, None, "the file")
}

#[test]
fn null_and_missing_lists_are_empty() {
    for text in ["", "clusters: null\ncontexts: null\nusers: null\ncurrent-context: ''", "{}"] {
        let document = Document::parse(text, "the file").unwrap();
        assert!(LISTS.iter().all(|list| document.json[*list] == Json::Array(Vec::new())));
        assert!(matches!(Selection::of(&document, None, None, "the file"), Err(Unusable::Absent(_))));
    }
}

#[test]
fn an_error_never_quotes_the_text() {
    for text in ["users: [{token: hunter2", "hunter2", "users: hunter2", "a: *hunter2"] {
        let error = Document::parse(text, "the file").err().unwrap().to_string();
        assert!(error.contains("the file") && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn the_first_file_to_name_something_wins_and_paths_start_at_their_own_file() {
    let folder = tempfile::tempdir().unwrap();
    let later = "current-context: other\nclusters: [{name: east, cluster: {server: 'https://late.invalid'}}]\n\
                 users: [{name: admin, user: {tokenFile: token, client-key: ''}}]";
    let files = [("empty", "clusters: null\ncurrent-context: ''"), ("a/config", CLUSTER), ("b/config", later)];
    let mut paths = vec![folder.path().join("missing")];
    for (name, text) in files {
        let path = folder.path().join(name);
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(&path, text).unwrap();
        paths.push(path);
    }
    let (document, origin) = choice::merged(&paths).unwrap();
    let selection = Selection::of(&document, None, None, &origin).unwrap();
    assert_eq!((selection.server(), selection.namespace()), ("https://east.invalid:6443", Some("apps")));
    assert_eq!(selection.cluster["certificate-authority"].as_str(), folder.path().join("a/ca.crt").to_str());
    assert_eq!(selection.user, serde_json::json!({"tokenFile": folder.path().join("b/token")}));
    assert_eq!(Selection::of(&document, None, Some("west"), &origin).unwrap().server(), "https://west.invalid");
}

#[test]
fn exec_versions_are_held_to_what_kubectl_takes() {
    let exec = |version: &str, more: &str| {
        select(
            &format!("{{exec: {{command: aws, env: null, apiVersion: client.authentication.k8s.io/{version}{more}}}}}"),
            None,
        )
    };
    assert!(exec("v1beta1", "").is_ok() && exec("v1", ", interactiveMode: Never").is_ok());
    assert!(matches!(exec("v1", ""), Err(Unusable::Invalid(_))) && matches!(exec("v2", ""), Err(Unusable::Invalid(_))));
    let Err(Unusable::Invalid(old)) = exec("v1alpha1", "") else { panic!("v1alpha1 was accepted") };
    assert!(old.message.starts_with("the user `admin` in the file"));
    assert!(old.help.as_deref().unwrap().contains("client.authentication.k8s.io/v1beta1"));
}

#[test]
fn a_misspelt_context_gets_a_suggestion() {
    let error = select("{}", Some("mainn")).err().unwrap().into_diagnostic();
    assert_eq!(error.help.as_deref(), Some("did you mean `main`?"));
}
