//! `ConfigFile`, `ConfigGroup` and kustomize's `Directory`. Version 1 of each runs in the SDK, and only gets its objects
//! from here.

use std::path::Path;
use std::sync::Arc;

use purlin_model::{
    AssetSource, Diagnostic, Properties, PropertyPath, Registered, Registrar, Registration, Result, TypeToken, Value,
};

use crate::children::{Brood, Child, Family};
use crate::target::Target;
use crate::{kustomize, manifest, unsupported};

const DECODE: &str = "kubernetes:yaml:decode";
const KUSTOMIZE: &str = "kubernetes:kustomize:directory";
const DIRECTORY: &str = "kubernetes:kustomize/v2:Directory";
const CONFIG_FILE: &str = "kubernetes:yaml/v2:ConfigFile";
const CONFIG_GROUP: &str = "kubernetes:yaml/v2:ConfigGroup";

pub(crate) async fn invoke(target: &Target, token: &TypeToken, arguments: &Properties) -> Result<Properties> {
    let text = |key: &str| arguments.get(key).and_then(Value::as_str);
    let required = |key: &str| text(key).ok_or_else(|| Diagnostic::error(format!("`{token}` needs a `{key}`")));
    let mut objects = match token.as_str() {
        DECODE => manifest::decode(required("text")?, "the manifest")?,
        KUSTOMIZE => kustomize::build(&target.host, required("directory")?).await?,
        _ => return Err(unsupported(token.as_str())),
    };
    if let Some(namespace) = text("defaultNamespace").filter(|namespace| !namespace.is_empty()) {
        manifest::default_to(&mut objects, namespace);
    }
    Ok([("result".to_owned(), objects.into_iter().collect())].into())
}

pub(crate) async fn construct(
    target: &Target,
    registrar: Arc<dyn Registrar>,
    component: Registration,
) -> Result<Registered> {
    let known: &[&str] = match component.token.as_str() {
        CONFIG_FILE => &["file", "resourcePrefix", "skipAwait"],
        CONFIG_GROUP => &["files", "objs", "yaml", "resourcePrefix", "skipAwait"],
        DIRECTORY => &["directory", "namespace", "resourcePrefix", "skipAwait"],
        _ => return Err(unsupported(component.token.as_str())),
    };
    let mut inputs = component.inputs.clone();
    inputs.retain(|key, input| !input.is_null() && !key.starts_with("__"));
    inputs.values_mut().for_each(Value::drop_dependencies);
    Diagnostic::fail_on(inputs.keys().filter(|key| !known.contains(&key.as_str())).map(|key| {
        let problem = Diagnostic::error(format!("a {} has no input `{key}`", component.token.name()));
        problem.with_help(format!("its inputs are {}", known.join(", ")))
    }))?;
    let source = known[0];
    if component.token.as_str() != CONFIG_GROUP
        && !inputs.get(source).is_some_and(|it| it.is_unknown() || it.as_str().is_some())
    {
        return Err(Diagnostic::error(format!(
            "a {} needs a `{source}`, which is a path or a URL",
            component.token.name()
        )));
    }

    let family = Family::open(registrar, &component).await?;
    if inputs
        .iter()
        .any(|(key, input)| if key == "objs" { has_unknown_identity(input) } else { input.contains_unknown() })
    {
        return family.close(target, None).await;
    }
    let text = |key: &str| inputs.get(key).and_then(Value::as_str).map(str::to_owned);
    let (prefix, namespace) = (text("resourcePrefix").unwrap_or(component.name), text("namespace"));
    let skip_await = inputs.get("skipAwait").and_then(Value::as_bool) == Some(true);
    let children = match text("directory") {
        Some(directory) => {
            kustomize::build(&target.host, &directory).await?.into_iter().map(|it| Child::of(it, false)).collect()
        }
        None => {
            let folder = target.host.project_dir.clone();
            let children = tokio::task::spawn_blocking(move || gather(&inputs, &folder)).await;
            children.map_err(|error| Diagnostic::error("cannot read the manifests").caused_by(&error))??
        }
    };
    family.close(target, Some(Brood { children, prefix, namespace, skip_await })).await
}

/// An object can be previewed with unknown content, but not with an unknown type or name.
fn has_unknown_identity(objects: &Value) -> bool {
    let paths = [&["apiVersion"][..], &["kind"], &["items"], &["metadata", "name"], &["metadata", "namespace"]];
    let is_unknown_at = |object: &Value, path: &[&str]| {
        let reached =
            path.iter().try_fold(object, |value, key| if value.is_unknown() { Some(value) } else { value.get(key) });
        reached.is_some_and(Value::contains_unknown)
    };
    let mut items = objects.as_array().into_iter().flatten();
    objects.is_unknown() || items.any(|object| paths.iter().any(|path| is_unknown_at(object, path)))
}

fn gather(inputs: &Properties, folder: &Path) -> Result<Vec<Child>> {
    let mut children = Vec::new();
    for (key, input) in inputs {
        let wrong = |wanted: &str| Diagnostic::error(format!("this must be {wanted}, and is {}", input.kind_name()));
        let found = match key.as_str() {
            "file" => input.as_str().ok_or_else(|| wrong("a path or a URL")).and_then(|file| read(file, folder)),
            "files" => input.as_array().ok_or_else(|| wrong("a list")).and_then(|files| read_all(files, folder)),
            "objs" => input.as_array().ok_or_else(|| wrong("a list")).and_then(|it| listed(it, input.is_secret())),
            "yaml" => {
                input.as_str().ok_or_else(|| wrong("text")).and_then(|it| decode(it, "`yaml`", input.is_secret()))
            }
            _ => continue,
        };
        children.extend(found.map_err(|error| error.with_property(PropertyPath::of(key)))?);
    }
    Ok(children)
}

fn decode(text: &str, origin: &str, secret: bool) -> Result<Vec<Child>> {
    Ok(manifest::decode(text, origin)?.into_iter().map(|object| Child::of(object, secret)).collect())
}

fn listed(objects: &[Value], secret: bool) -> Result<Vec<Child>> {
    let mut children = Vec::new();
    for object in objects {
        let (text, secret) = (|key| object.get(key).and_then(Value::as_str), secret || object.is_secret());
        let Some(((_, kind), fields)) = text("apiVersion").zip(text("kind")).zip(object.as_object()) else {
            return Err(Diagnostic::error("each object needs an `apiVersion` and a `kind`"));
        };
        match object.get("items").filter(|_| kind.ends_with("List")) {
            Some(items) => children.extend(listed(items.as_array().unwrap_or_default(), secret || items.is_secret())?),
            None => children.push(Child::of_properties(fields.clone(), secret)),
        }
    }
    Ok(children)
}

fn read(file: &str, folder: &Path) -> Result<Vec<Child>> {
    let source = match file.contains("://") {
        true => AssetSource::Uri(file.to_owned()),
        false => AssetSource::Path(folder.join(file).display().to_string()),
    };
    let text = String::from_utf8(purlin_assets::read(&source.into())?);
    decode(&text.map_err(|_| Diagnostic::error(format!("{file} is not UTF-8 text")))?, file, false)
}

/// A pattern that matches nothing is an error: taking it for no objects would delete those that it once matched.
fn read_all(files: &[Value], folder: &Path) -> Result<Vec<Child>> {
    let mut paths: Vec<String> = Vec::new();
    for file in files {
        let file = file.as_str().ok_or_else(|| Diagnostic::error("each file must be a path, a pattern or a URL"))?;
        let mut matched =
            vec![if file.contains("://") { file.to_owned() } else { folder.join(file).display().to_string() }];
        if !file.contains("://") && file.contains(['*', '?', '[']) {
            let invalid = |error: &dyn std::error::Error| {
                Diagnostic::error(format!("cannot search for `{file}`")).caused_by(error)
            };
            let pattern = Path::new(&glob::Pattern::escape(&folder.display().to_string())).join(file);
            let found = glob::glob(&pattern.display().to_string()).map_err(|error| invalid(&error))?;
            let found = found.collect::<Result<Vec<_>, _>>().map_err(|error| invalid(&error))?;
            matched = found.iter().filter(|path| !path.is_dir()).map(|path| path.display().to_string()).collect();
        }
        if matched.is_empty() {
            return Err(Diagnostic::error(format!("no file matches `{file}`")));
        }
        matched.retain(|path| !paths.contains(path));
        paths.extend(matched);
    }
    let manifests = paths.iter().map(|path| read(path, folder)).collect::<Result<Vec<_>>>()?;
    Ok(manifests.into_iter().flatten().collect())
}
