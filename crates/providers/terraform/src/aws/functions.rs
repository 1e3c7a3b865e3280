//! Functions that SDKs call and the provider does not have, served by the ones that took their place.

use purlin_model::{Diagnostic, Properties, PropertyPath, Result, Value};

/// The call that answers a retired function.
pub(crate) struct Successor {
    pub(crate) token: &'static str,
    pub(crate) arguments: Properties,
    /// What the retired function returned and its successor does not.
    echoed: Properties,
}

impl Successor {
    pub(crate) fn result(self, mut result: Properties) -> Properties {
        result.extend(self.echoed);
        result
    }
}

/// `None` if `token` is not a retired function.
pub(crate) fn retired(token: &str, arguments: &Properties) -> Result<Option<Successor>> {
    let mut arguments = arguments.clone();
    Ok(match token {
        "aws:ec2/getSubnetIds:getSubnetIds" => {
            let vpc = arguments.remove("vpcId").ok_or_else(|| {
                Diagnostic::error("the required input `vpcId` is missing").with_property(PropertyPath::of("vpcId"))
            })?;
            let given = arguments.remove("filters").unwrap_or_default();
            let in_vpc = Value::object([("name", "vpc-id".into()), ("values", Value::Array(vec![vpc.clone()]))]);
            let filters = given.as_array().unwrap_or_default().iter().cloned().chain([in_vpc]);
            arguments.insert("filters".to_owned(), filters.collect::<Value>().secret_if(given.is_secret()));
            let echoed = [("id".to_owned(), vpc.clone()), ("vpcId".to_owned(), vpc), ("filters".to_owned(), given)];
            Some(Successor { token: "aws:ec2/getSubnets:getSubnets", arguments, echoed: echoed.into() })
        }
        "aws:ecr/getCredentials:getCredentials" => {
            let token = "aws:ecr/getAuthorizationToken:getAuthorizationToken";
            Some(Successor { token, arguments, echoed: Properties::new() })
        }
        _ => None,
    })
}
