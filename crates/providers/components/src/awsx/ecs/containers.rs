//! A task's containers, as ECS and a service need them.

use purlin_model::{Properties, Result, Value};

use crate::args::{Args, first, properties};
use crate::scope::Scope;

/// What ECS takes in a container's definition. The provider drops any other field without a word.
const FIELDS: [&str; 42] = [
    "command",
    "cpu",
    "credentialSpecs",
    "dependsOn",
    "disableNetworking",
    "dnsSearchDomains",
    "dnsServers",
    "dockerLabels",
    "dockerSecurityOptions",
    "entryPoint",
    "environment",
    "environmentFiles",
    "essential",
    "extraHosts",
    "firelensConfiguration",
    "healthCheck",
    "hostname",
    "image",
    "interactive",
    "links",
    "linuxParameters",
    "logConfiguration",
    "memory",
    "memoryReservation",
    "mountPoints",
    "name",
    "portMappings",
    "privileged",
    "pseudoTerminal",
    "readonlyRootFilesystem",
    "repositoryCredentials",
    "resourceRequirements",
    "restartPolicy",
    "secrets",
    "startTimeout",
    "stopTimeout",
    "systemControls",
    "ulimits",
    "user",
    "versionConsistency",
    "volumesFrom",
    "workingDirectory",
];

/// The containers, in the order of their names.
pub(super) struct Containers {
    /// A list of definitions. It and each of them may be unknown.
    pub(super) definitions: Value,
    /// The service's `loadBalancers`: an entry for each port that has a target group.
    pub(super) load_balancers: Value,
}

impl Containers {
    pub(super) fn read(scope: &Scope, args: &mut Args) -> Result<Self> {
        args.exactly_one(&["container", "containers"])?;
        let unknown = |args: &Args| Self { definitions: args.unknown(), load_balancers: args.unknown() };
        let named: Vec<(Value, Args)> = if args.has("container") {
            let container = args.object("container")?;
            vec![(first([&container.peek("name"), &"container".into()]), container)]
        } else {
            let containers = args.object("containers")?;
            if let Some(hidden) = [&*args, &containers].into_iter().find(|each| each.is_unknown) {
                return Ok(unknown(hidden));
            }
            containers.entries()?.into_iter().map(|(name, container)| (name.into(), container)).collect()
        };
        if named.is_empty() {
            return Err(args.error_at("containers", "a task needs at least one container"));
        }
        let (mut definitions, mut balancers) = (Vec::new(), Vec::new());
        for (name, container) in named {
            if container.is_unknown {
                return Ok(unknown(&container));
            }
            definitions.push(define(scope, name, container, &mut balancers)?);
        }
        let load_balancers = if balancers.iter().any(Value::is_unknown) { Value::Unknown } else { balancers.into() };
        Ok(Self { definitions: definitions.into_iter().collect(), load_balancers })
    }

    /// Sends the logs of containers with no configuration of their own to a log group.
    pub(super) fn log_to(&mut self, group: &Value, region: &Value) {
        let Value::Array(definitions) = &mut self.definitions else { return };
        for definition in definitions {
            let Value::Object(definition) = definition else { continue };
            let prefix = definition.get("name").cloned().unwrap_or_default();
            let options = [
                ("awslogs-group", group.clone()),
                ("awslogs-region", region.clone()),
                ("awslogs-stream-prefix", prefix),
            ];
            let usual = Value::object([("logDriver", "awslogs".into()), ("options", Value::object(options))]);
            definition.entry("logConfiguration".to_owned()).or_insert(usual);
        }
    }

    /// The CPU units and the MiB that the containers ask for together, or `None` while that is unknown.
    pub(super) fn needs(&self) -> Option<(f64, f64)> {
        let total = |names: &[&str]| {
            let asked = self.definitions.as_array()?.iter().map(|definition| {
                let amount =
                    names.iter().filter_map(|name| definition.get(name)).find(|amount| amount.as_f64() != Some(0.0));
                amount.map_or(Some(0.0), |amount| (!amount.is_unknown()).then(|| amount.as_f64().unwrap_or_default()))
            });
            asked.sum::<Option<f64>>()
        };
        total(&["cpu"]).zip(total(&["memoryReservation", "memory"]))
    }
}

fn define(scope: &Scope, name: Value, mut container: Args, balancers: &mut Vec<Value>) -> Result<Properties> {
    container.refuse_others(&FIELDS)?;
    container.exactly_one(&["image"])?;
    let given = container.peek("portMappings");
    let mappings = match container.objects("portMappings")? {
        Some(mappings) => {
            mappings.into_iter().map(|mapping| map_port(scope, &name, mapping, balancers)).collect::<Result<_>>()?
        }
        None => {
            balancers.extend(given.is_unknown().then_some(Value::Unknown));
            given
        }
    };
    let mut definition = container.rest();
    definition.extend(properties([("name", name), ("portMappings", mappings)]));
    Ok(definition)
}

/// A missing port comes from the other one, or from the target group.
fn map_port(scope: &Scope, container: &Value, mut mapping: Args, balancers: &mut Vec<Value>) -> Result<Value> {
    if mapping.is_unknown {
        balancers.push(Value::Unknown);
        return Ok(mapping.unknown());
    }
    let (inside, outside, group) =
        (mapping.take("containerPort"), mapping.take("hostPort"), mapping.take("targetGroup"));
    mapping.refuse_others(&["appProtocol", "containerPortRange", "name", "protocol"])?;
    let (arn, port) = (scope.field(&group, "arn"), scope.field(&group, "port"));
    if arn.is_null() != group.is_null() {
        return Err(mapping.error_at("targetGroup", format!("expected a target group, found {}", group.kind_name())));
    }
    // Fargate needs the two ports to be equal, whatever port the target group has.
    let inside = first([&inside, &outside, &port]);
    let outside = first([&outside, &inside]);
    if !arn.is_null() {
        let entry = [("containerName", container.clone()), ("containerPort", inside.clone()), ("targetGroupArn", arn)];
        balancers.push(Value::object(entry));
    }
    let mut mapped = mapping.rest();
    mapped.extend(properties([("containerPort", inside), ("hostPort", outside)]));
    Ok(mapped.into())
}
