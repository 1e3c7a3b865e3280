//! `awsx.ecs.FargateTaskDefinition`, with its log group and its roles.

use futures::join;
use purlin_model::{Diagnostic, Properties, Result, Value};

use super::containers::Containers;
use super::size;
use crate::args::{Args, derive, first, merged, properties, text};
use crate::scope::{Scope, all, short_hash};

const EXECUTION_POLICY: &str = "arn:aws:iam::aws:policy/service-role/AmazonECSTaskExecutionRolePolicy";
const ASSUMED_BY_TASKS: &str = r#"{"Version":"2012-10-17","Statement":[{"Action":"sts:AssumeRole","Principal":{"Service":"ecs-tasks.amazonaws.com"},"Effect":"Allow","Sid":""}]}"#;

/// A child that the program may skip, or replace by one of its own.
#[derive(Default)]
struct Optional<T> {
    /// What the task definition needs of it.
    wanted: T,
    reference: Value,
}

pub(in crate::awsx) async fn task_definition(scope: &Scope, mut args: Args) -> Result<Properties> {
    let mut containers = Containers::read(scope, &mut args)?;
    let (cpu, memory) = task_size(&containers, &mut args)?;
    let (logs, task_role, execution_role) =
        (args.object("logGroup")?, args.object("taskRole")?, args.object("executionRole")?);
    let (logs, task_role, execution_role) = join!(
        log_group(scope, logs, args.peek("region")),
        role(scope, "task", task_role, &[]),
        role(scope, "execution", execution_role, &[EXECUTION_POLICY]),
    );
    let (logs, task_role, execution_role) = (logs?, task_role?, execution_role?);
    if let Some((group, region)) = &logs.wanted {
        containers.log_to(group, region);
    }

    let json = text(&containers.definitions);
    // The family is the definition's id, which cannot be secret.
    let family =
        json.as_str().map(|json| format!("{}-{}", scope.name(), short_hash(&format!("{}{json}", scope.stack()))));
    let family = family.map_or(Value::Unknown, Value::from).depending_on(json.marks().dependencies);
    let own = properties([
        ("family", first([&args.take("family"), &family])),
        ("containerDefinitions", json),
        ("cpu", cpu),
        ("memory", memory),
        ("networkMode", "awsvpc".into()),
        ("requiresCompatibilities", Value::from_iter(["FARGATE"])),
        ("taskRoleArn", task_role.wanted),
        ("executionRoleArn", execution_role.wanted),
    ]);
    let definition =
        scope.add("aws:ecs/taskDefinition:TaskDefinition", scope.name(), merged([args.rest(), own])).await?;
    Ok(properties([
        ("taskDefinition", definition.reference()),
        ("logGroup", logs.reference),
        ("taskRole", task_role.reference),
        ("executionRole", execution_role.reference),
        ("loadBalancers", containers.load_balancers),
    ]))
}

/// The task's CPU and memory. What the program leaves out is the least that covers the containers and what it gave.
fn task_size(containers: &Containers, args: &mut Args) -> Result<(Value, Value)> {
    let (cpu, memory) = (args.take("cpu"), args.take("memory"));
    let at_least = |given: &Value, needed: f64| {
        given
            .as_str()
            .and_then(|digits| digits.parse().ok())
            .or(given.as_f64())
            .map_or(needed, |given: f64| given.max(needed))
    };
    let (usual_cpu, usual_memory) = match containers.needs().filter(|_| cpu.is_null() || memory.is_null()) {
        None => (Value::Unknown, Value::Unknown),
        Some(needs) => {
            let needs = (at_least(&cpu, needs.0), at_least(&memory, needs.1));
            let (cpu, memory) = size::smallest(needs.0, needs.1).ok_or_else(|| {
                Diagnostic::error(format!("no Fargate size has {} CPU units and {} MiB", needs.0, needs.1))
            })?;
            (cpu.to_string().into(), memory.to_string().into())
        }
    };
    Ok((first([&cpu, &usual_cpu]), first([&memory, &usual_memory])))
}

/// The name and the region of the group that containers log to.
async fn log_group(scope: &Scope, mut args: Args, region: Value) -> Result<Optional<Option<(Value, Value)>>> {
    args.at_most_one(&["args", "existing"])?;
    let is_existing = args.has("existing");
    let (skip, given, mut existing) = (args.flag("skip")?, args.object("args")?, args.object("existing")?);
    args.refuse_others(&[])?;
    if skip {
        return Ok(Optional::default());
    }
    if !is_existing {
        let inputs = merged([properties([("region", region)]), given.rest()]);
        let group = scope.add("aws:cloudwatch/logGroup:LogGroup", scope.name(), inputs).await?;
        return Ok(Optional {
            wanted: Some((group.output("name"), group.output("region"))),
            reference: group.reference(),
        });
    }
    if !existing.has("arn") {
        existing.exactly_one(&["arn", "name"])?;
    }
    let (arn, name, region) = (existing.take("arn"), existing.take("name"), first([&existing.take("region"), &region]));
    existing.refuse_others(&[])?;
    let part = |index| {
        derive(&arn, |arn| arn.as_str().and_then(|arn| arn.split(':').nth(index)).map(Value::from).unwrap_or_default())
    };
    let wanted = match (arn.is_null(), region.is_null()) {
        _ if existing.is_unknown => (existing.unknown(), existing.unknown()),
        (false, _) if part(6).is_null() => return Err(existing.error_at("arn", "expected the ARN of a log group")),
        (false, _) => (part(6), part(3)),
        (true, false) => (name, region),
        (true, true) => {
            (name, scope.field(&scope.invoke("aws:index/getRegion:getRegion", Properties::new()).await?, "region"))
        }
    };
    Ok(Optional { wanted: Some(wanted), reference: Value::Null })
}

/// The ARN of one of the task's roles.
async fn role(scope: &Scope, purpose: &str, mut args: Args, usual_policies: &[&str]) -> Result<Optional<Value>> {
    args.at_most_one(&["args", "roleArn"])?;
    let (skip, existing, mut given) = (args.flag("skip")?, args.take("roleArn"), args.object("args")?);
    args.refuse_others(&[])?;
    if skip || !existing.is_null() {
        return Ok(Optional { wanted: if skip { Value::Null } else { existing }, reference: Value::Null });
    }
    let policies =
        given.list("policyArns")?.unwrap_or_else(|| usual_policies.iter().copied().map(Value::from).collect());
    let name = format!("{}-{purpose}", scope.name());
    let inputs = merged([properties([("assumeRolePolicy", ASSUMED_BY_TASKS.into())]), given.rest()]);
    let role = scope.add("aws:iam/role:Role", &name, inputs).await?;

    // An attachment is named after its policy, so one whose policy is unknown cannot be shown yet.
    let named = policies.iter().filter_map(|policy| Some((format!("{name}-{}", short_hash(policy.as_str()?)), policy)));
    let named: Vec<_> = named.collect();
    let attachments = all(named.iter().map(|(name, policy)| {
        let inputs = properties([("role", role.output("name")), ("policyArn", (*policy).clone())]);
        scope.add("aws:iam/rolePolicyAttachment:RolePolicyAttachment", name, inputs)
    }));
    // A task that started before its role had its policies could not pull its image.
    let arn = role.output("arn").depending_on(attachments.await?.iter().map(|attachment| attachment.urn().clone()));
    Ok(Optional { wanted: arn, reference: role.reference() })
}
