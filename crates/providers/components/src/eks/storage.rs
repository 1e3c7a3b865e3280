//! A cluster's `storageClasses`.

use purlin_model::{Properties, ResourceOptions, Result, Value};

use super::add_object;
use crate::args::{Args, block, derive, merged, merged_maps, properties, text};
use crate::scope::{Scope, all};

/// The fields of each class, by its key.
pub(super) struct StorageClasses(Vec<(String, Properties)>);

impl StorageClasses {
    /// The argument is a map of classes, or the volume type of one default class.
    pub(super) fn read(scope: &Scope, args: &mut Args) -> Result<Self> {
        if let Some(kind) = args.peek("storageClasses").as_str() {
            let metadata = block([("annotations", default_annotation(&true.into()))]);
            let fields =
                properties([("metadata", metadata), ("parameters", block([("type", args.take("storageClasses"))]))]);
            return Ok(Self(vec![(kind.to_owned(), fields)]));
        }
        let classes = args.object("storageClasses")?.entries()?.into_iter();
        classes.map(|(key, class)| Ok((key, fields(scope, class)?))).collect::<Result<_>>().map(Self)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The classes, by their keys.
    pub(super) async fn add(self, scope: &Scope, kubernetes: &ResourceOptions) -> Result<Value> {
        let add = async |(key, fields): (String, Properties)| {
            let name = format!("{}-{key}", scope.name().to_lowercase());
            let fields = merged([fields, properties([("provisioner", "kubernetes.io/aws-ebs".into())])]);
            let class = add_object(scope, "storage.k8s.io/v1:StorageClass", &name, fields, kubernetes.clone()).await?;
            Ok((key, class.reference()))
        };
        all(self.0.into_iter().map(add)).await.map(Value::object)
    }
}

fn default_annotation(is_default: &Value) -> Value {
    derive(is_default, |is_default| match is_default.as_bool() {
        Some(true) => block([("storageclass.kubernetes.io/is-default-class", "true".into())]),
        _ => Value::Null,
    })
}

fn fields(scope: &Scope, mut class: Args) -> Result<Properties> {
    class.exactly_one(&["type"])?;
    let zones = derive(&class.take("zones"), |zones| {
        let names = zones.as_array().map(|zones| zones.iter().filter_map(Value::as_str).collect::<Vec<_>>());
        names.map(|names| names.join(", ").into()).unwrap_or_default()
    });
    let parameters = block([
        ("type", class.take("type")),
        ("zones", zones),
        ("iopsPerGB", text(&class.take("iopsPerGb"))),
        ("encrypted", text(&class.take("encrypted"))),
        ("kmsKeyId", class.take("kmsKeyId")),
    ]);
    let (mut metadata, default) = (class.take("metadata"), default_annotation(&class.take("default")));
    if !default.is_null() {
        let annotations = merged_maps([&scope.field(&metadata, "annotations"), &default]);
        metadata = merged_maps([&metadata, &block([("annotations", annotations)])]);
    }
    let same = class.pass_on(&["allowVolumeExpansion", "mountOptions", "reclaimPolicy", "volumeBindingMode"]);
    class.refuse_others(&[])?;
    Ok(merged([same, properties([("metadata", metadata), ("parameters", parameters)])]))
}
