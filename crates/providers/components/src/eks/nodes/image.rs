//! Which machine image nodes boot from.

use purlin_model::{Result, Value};

use crate::args::{Args, concat, derive, properties};
use crate::awsx::filter;
use crate::scope::Scope;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum System {
    Al2,
    Al2023,
    Bottlerocket,
}

const SYSTEMS: [(&str, System); 3] =
    [("AL2", System::Al2), ("AL2023", System::Al2023), ("Bottlerocket", System::Bottlerocket)];

/// A line of images that AWS publishes.
struct Family {
    /// As EKS's API has it.
    name: &'static str,
    system: System,
    is_arm: bool,
    has_gpu: bool,
    /// Its part of the SSM parameter that names the newest image.
    path: &'static str,
}

const fn family(name: &'static str, system: System, is_arm: bool, has_gpu: bool, path: &'static str) -> Family {
    Family { name, system, is_arm, has_gpu, path }
}

const FAMILIES: [Family; 11] = [
    family("AL2_x86_64", System::Al2, false, false, "amazon-linux-2"),
    family("AL2_x86_64_GPU", System::Al2, false, true, "amazon-linux-2-gpu"),
    family("AL2_ARM_64", System::Al2, true, false, "amazon-linux-2-arm64"),
    family("AL2023_x86_64_STANDARD", System::Al2023, false, false, "amazon-linux-2023/x86_64/standard"),
    family("AL2023_x86_64_NVIDIA", System::Al2023, false, true, "amazon-linux-2023/x86_64/nvidia"),
    family("AL2023_ARM_64_STANDARD", System::Al2023, true, false, "amazon-linux-2023/arm64/standard"),
    family("AL2023_ARM_64_NVIDIA", System::Al2023, true, true, "amazon-linux-2023/arm64/nvidia"),
    family("BOTTLEROCKET_x86_64", System::Bottlerocket, false, false, "/x86_64"),
    family("BOTTLEROCKET_x86_64_NVIDIA", System::Bottlerocket, false, true, "-nvidia/x86_64"),
    family("BOTTLEROCKET_ARM_64", System::Bottlerocket, true, false, "/arm64"),
    family("BOTTLEROCKET_ARM_64_NVIDIA", System::Bottlerocket, true, true, "-nvidia/arm64"),
];

/// The arguments that choose an image.
pub(super) struct Image {
    id: Value,
    family: &'static Family,
    /// The arguments that the family follows from. In a preview they may be unknown, and the family then a stand-in.
    grounds: Value,
}

impl Image {
    /// `instance_types` is a list.
    pub(super) fn read(args: &mut Args, instance_types: &Value) -> Result<Self> {
        if args.peek("gpu").as_bool() == Some(true) {
            args.at_most_one(&["amiId", "gpu"])?;
        }
        let grounds =
            vec![args.peek("amiType"), args.peek("operatingSystem"), args.peek("gpu"), instance_types.clone()].into();
        let (system, has_gpu) = (args.choice("operatingSystem", &SYSTEMS)?, args.flag("gpu")?);
        let family = match args.text("amiType")? {
            Some(name) => {
                let family = FAMILIES.iter().find(|family| [family.name, family.path].contains(&name.as_str()));
                let names = || FAMILIES.map(|family| family.name).join(", ");
                let family = family.ok_or_else(|| args.error_at("amiType", format!("expected one of {}", names())))?;
                if system.is_some_and(|system| system != family.system) {
                    return Err(args.error_at("operatingSystem", format!("`{name}` is an image of another system")));
                }
                family
            }
            None => {
                let types = instance_types.as_array().unwrap_or_default().iter().filter_map(Value::as_str);
                let arm: Vec<_> = types.map(is_arm).collect();
                if arm.contains(&true) && arm.contains(&false) {
                    return Err(args.error_at("instanceTypes", "one image cannot serve both Arm and x86 instances"));
                }
                let wanted = (system.unwrap_or(System::Al2023), arm.contains(&true), has_gpu);
                let family = FAMILIES.iter().find(|family| (family.system, family.is_arm, family.has_gpu) == wanted);
                family.ok_or_else(|| args.error_at("gpu", "AWS publishes no such image for Arm instances"))?
            }
        };
        Ok(Self { id: args.take("amiId"), family, grounds })
    }

    pub(super) fn system(&self) -> System {
        self.family.system
    }

    /// The `amiType` of a managed node group.
    pub(super) fn family_name(&self) -> Value {
        derive(&self.grounds, |_| self.family.name.into())
    }

    /// The id that the program gave, or else that of AWS's newest image for a Kubernetes version.
    pub(super) async fn id(&self, scope: &Scope, version: Value) -> Result<Value> {
        if !self.id.is_null() {
            return Ok(self.id.clone());
        }
        let path = derive(&self.grounds, |_| self.family.path.into());
        let name = match self.system() {
            System::Bottlerocket => {
                concat(["/aws/service/bottlerocket/aws-k8s-".into(), version, path, "/latest/image_id".into()])
            }
            _ => concat([
                "/aws/service/eks/optimized-ami/".into(),
                version,
                "/".into(),
                path,
                "/recommended/image_id".into(),
            ]),
        };
        let marks = name.marks();
        let parameter = scope.invoke("aws:ssm/getParameter:getParameter", properties([("name", name)])).await?;
        // The provider hides every parameter's value, and this one is public.
        Ok(marks.apply(scope.field(&parameter, "value").without_marks()))
    }

    /// The device that holds a node's containers.
    pub(super) async fn data_device(&self, scope: &Scope) -> Result<Value> {
        if self.system() == System::Bottlerocket {
            return Ok("/dev/xvdb".into());
        }
        if self.id.is_null() {
            return Ok("/dev/xvda".into());
        }
        let arguments =
            properties([("filters", filter("image-id", self.id.clone())), ("includeDeprecated", true.into())]);
        Ok(scope.field(&scope.invoke("aws:ec2/getAmi:getAmi", arguments).await?, "rootDeviceName"))
    }
}

/// Graviton types have a `g` just after their generation, but for the first.
fn is_arm(instance_type: &str) -> bool {
    let generation = instance_type.trim_start_matches(|c: char| c.is_ascii_alphabetic());
    instance_type.starts_with("a1.") || generation.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with('g')
}

#[cfg(test)]
mod tests {
    #[test]
    fn graviton_types_are_told_from_others() {
        assert!(["t4g.small", "c7gn.large", "im4gn.large", "g5g.xlarge", "a1.medium"].into_iter().all(super::is_arm));
        assert!(!["t3.large", "g4dn.xlarge", "m7i-flex.large", "u-6tb1.metal", ""].into_iter().any(super::is_arm));
    }
}
