//! Who may enter a cluster: the `aws-auth` ConfigMap, and access entries.

use futures::join;
use purlin_model::json::{Secrets, to_plain};
use purlin_model::{Properties, ResourceOptions, Result, Value};

use super::{add_object, named, shared_with_eks, yaml};
use crate::args::{Args, block, chain, each, merged, properties, try_derive};
use crate::scope::{Scope, all};

const MODES: [(&str, Mode); 3] =
    [("CONFIG_MAP", Mode::ConfigMap), ("API_AND_CONFIG_MAP", Mode::Both), ("API", Mode::Api)];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    ConfigMap,
    Both,
    Api,
}

/// The arguments of a cluster that say who may enter it.
pub(super) struct Access {
    /// `authenticationMode` as it was given.
    pub(super) given_mode: Value,
    mode: Mode,
    roles: Value,
    users: Value,
    entries: Vec<Entry>,
}

struct Entry {
    key: String,
    given: Value,
    inputs: Properties,
    policies: Vec<(String, Properties)>,
}

/// What [`Access::add`] made.
pub(super) struct Granted {
    /// The ConfigMap, or null.
    pub(super) config_map: Value,
    /// Every resource that grants something.
    pub(super) resources: Value,
    /// The arguments of the access entries.
    pub(super) entries: Value,
}

impl Access {
    pub(super) fn read(args: &mut Args) -> Result<Self> {
        let given_mode = args.peek("authenticationMode");
        let unset = if given_mode.is_unknown() { Mode::Both } else { Mode::ConfigMap };
        let mode = args.choice("authenticationMode", &MODES)?.unwrap_or(unset);
        let needless = match mode {
            Mode::Api => &["roleMappings", "userMappings", "instanceRoles"][..],
            Mode::ConfigMap => &["accessEntries"],
            Mode::Both => &[],
        };
        let has_content = |name: &&&str| match args.peek(name).unmarked() {
            Value::Array(items) => !items.is_empty(),
            Value::Object(fields) => !fields.is_empty(),
            _ => false,
        };
        if let Some(name) = needless.iter().find(has_content) {
            let error = args.error_at(name, format!("`{name}` has no effect in this `authenticationMode`"));
            return Err(error.with_help("`API_AND_CONFIG_MAP` takes both mappings and access entries"));
        }
        let entries = args.object("accessEntries")?.entries()?.into_iter().map(Entry::read).collect::<Result<_>>()?;
        let (roles, users) = (mappings(args, "roleMappings", "roleArn")?, mappings(args, "userMappings", "userArn")?);
        Ok(Self { given_mode, mode, roles, users, entries })
    }

    pub(super) fn has_entries(&self) -> bool {
        self.mode != Mode::ConfigMap
    }

    pub(super) fn has_config_map(&self) -> bool {
        self.mode != Mode::Api
    }

    /// Lets in those that the program names, and nodes that have one of `node_roles`. Of those, only `own_role` gets an
    /// access entry: EKS makes one itself for a managed node group.
    pub(super) async fn add(
        mut self,
        scope: &Scope,
        cluster: &Value,
        kubernetes: ResourceOptions,
        node_roles: &Value,
        own_role: &Value,
    ) -> Result<Granted> {
        if self.has_entries() && !own_role.is_null() {
            let inputs = properties([("principalArn", scope.field(own_role, "arn")), ("type", "EC2_LINUX".into())]);
            let key = "defaultNodeGroupInstanceRole".to_owned();
            self.entries.insert(0, Entry { key, given: inputs.clone().into(), inputs, policies: Vec::new() });
        }
        let config_map = async {
            if !self.has_config_map() {
                return Result::Ok(Value::Null);
            }
            let nodes = each(node_roles, |role| {
                let groups = Value::from_iter(["system:bootstrappers", "system:nodes"]);
                block([
                    ("rolearn", scope.field(role, "arn")),
                    ("username", "system:node:{{EC2PrivateDNSName}}".into()),
                    ("groups", groups),
                ])
            });
            let document = |list: &Value| try_derive(list, |list| Ok(yaml(&to_plain(list, Secrets::Shown))?.into()));
            let users = if self.users.is_null() { Value::Null } else { document(&self.users)? };
            let data = block([("mapRoles", document(&chain([&self.roles, &nodes]))?), ("mapUsers", users)]);
            let fields =
                properties([("metadata", shared_with_eks("aws-auth")), ("immutable", false.into()), ("data", data)]);
            Ok(add_object(scope, "core/v1:ConfigMap", &named(scope, "nodeAccess"), fields, kubernetes)
                .await?
                .reference())
        };
        let entries: Vec<_> = self.entries.iter().map(|entry| entry.add(scope, cluster)).collect();
        let (config_map, entries): (Result<Value>, _) = join!(config_map, all(entries));
        let config_map = config_map?;
        Ok(Granted {
            resources: entries?.into_iter().chain([config_map.clone()]).collect(),
            entries: self.entries.into_iter().map(|entry| entry.given).collect(),
            config_map,
        })
    }
}

/// A list of mappings, with the field names that `aws-auth` has.
fn mappings(args: &mut Args, name: &'static str, arn: &'static str) -> Result<Value> {
    let given = args.peek(name);
    let rename = |mut mapping: Args| {
        mapping.exactly_one(&[arn])?;
        let renamed = block([
            (&arn.to_lowercase(), mapping.take(arn)),
            ("username", mapping.take("username")),
            ("groups", mapping.take("groups")),
        ]);
        mapping.refuse_others(&[]).map(|()| if mapping.is_unknown { mapping.unknown() } else { renamed })
    };
    args.objects(name)?.map_or(Ok(given), |mappings| mappings.into_iter().map(rename).collect())
}

impl Entry {
    fn read((key, mut args): (String, Args)) -> Result<Self> {
        args.exactly_one(&["principalArn"])?;
        let given = args.clone().rest().into();
        let policies = args.object("accessPolicies")?.entries()?.into_iter().map(|(key, policy)| {
            let unknown = || properties([("policyArn", policy.unknown()), ("accessScope", policy.unknown())]);
            (key, if policy.is_unknown { unknown() } else { policy.rest() })
        });
        let policies = policies.collect();
        let renamed = properties([("userName", args.take("username"))]);
        let mut inputs = merged([args.pass_on(&["principalArn", "kubernetesGroups", "tags", "type"]), renamed]);
        inputs.entry("principalArn".to_owned()).or_insert_with(|| args.unknown());
        args.refuse_others(&[]).map(|()| Self { key, given, inputs, policies })
    }

    /// The entry and its policies' associations.
    async fn add(&self, scope: &Scope, cluster: &Value) -> Result<Value> {
        let in_cluster = properties([("clusterName", scope.field(cluster, "name"))]);
        let inputs = merged([self.inputs.clone(), in_cluster.clone()]);
        let entry = scope.add("aws:eks/accessEntry:AccessEntry", &named(scope, &self.key), inputs).await?;
        let principal = properties([("principalArn", self.inputs.get("principalArn").cloned().unwrap_or_default())]);
        let associate = async |(key, policy): (String, Properties)| {
            let inputs = merged([policy, principal.clone(), in_cluster.clone()]);
            entry.add("aws:eks/accessPolicyAssociation:AccessPolicyAssociation", &named(&entry, &key), inputs).await
        };
        let associations = all(self.policies.clone().into_iter().map(associate)).await?;
        Ok(associations.iter().chain([&entry]).map(Scope::reference).collect())
    }
}
