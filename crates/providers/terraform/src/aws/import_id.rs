//! Import ids that follow from a configuration.

use crate::host::Value;

/// How to work an import id out.
#[derive(Clone, Copy, Debug)]
pub(super) enum ImportId {
    /// See [`render`].
    Template(&'static str),
    Computed(fn(&Value) -> Option<String>),
}

impl ImportId {
    /// `None` if a field that it needs is not set.
    pub(super) fn of(self, fields: &Value) -> Option<String> {
        match self {
            Self::Template(template) => render(template, fields),
            Self::Computed(compute) => compute(fields),
        }
    }
}

/// Fills a template, or returns `None` if a field is not set.
///
/// | Slot | Stands for |
/// |---|---|
/// | `{name}`, `{block.name}` | A field, or a field of a single block |
/// | `{one\|other}` | The first of these that is set |
/// | `{name=text}` | A field that has a default |
/// | `{$account}`, `{$partition}` | Where the provider's objects are, if the caller has added these to `fields` |
pub(super) fn render(template: &str, fields: &Value) -> Option<String> {
    let mut pieces = template.split('{');
    let mut text = pieces.next()?.to_owned();
    for piece in pieces {
        let (slot, literal) = piece.split_once('}')?;
        let (paths, default) = slot.split_once('=').map_or((slot, None), |(paths, default)| (paths, Some(default)));
        let is_set = |(_, value): &(&str, &Value)| !value.is_null() && value.as_str() != Some("");
        match paths.split('|').map(|path| (path, at(fields, path))).find(is_set) {
            // An ECS service is given its cluster's ARN, and is imported by the cluster's name.
            Some(("cluster", Value::String(arn))) if arn.starts_with("arn:") => text += arn.rsplit('/').next()?,
            // The import id becomes the object's id, in which the provider leaves the default event bus out.
            Some(("event_bus_name", Value::String(bus))) if bus == "default" => text += default?,
            Some((_, Value::String(value))) => text += value,
            Some((_, Value::Number(number))) => text += &number.to_string(),
            Some((_, Value::Bool(flag))) => text += &flag.to_string(),
            Some(_) => return None,
            None => text += default?,
        }
        text += literal;
    }
    Some(text)
}

fn at<'a>(fields: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(fields, |holder, name| holder.elements().first().unwrap_or(holder).get(name))
}

/// The group, the direction, the protocol and the ports, and then every peer.
pub(super) fn of_security_group_rule(fields: &Value) -> Option<String> {
    let listed = ["cidr_blocks", "ipv6_cidr_blocks", "prefix_list_ids"].map(|name| fields.get(name).elements());
    let peers = listed.into_iter().flatten().chain([fields.get("source_security_group_id")]).filter_map(Value::as_str);
    let itself = (*fields.get("self") == Value::Bool(true)).then_some("self");
    // A group of another account is written `account/group`, and imported without the account.
    let peers = peers.map(|peer| peer.find("/sg-").map_or(peer, |slash| &peer[slash + 1..]));
    let peers: Vec<_> = peers.chain(itself).collect();
    let protocol = match fields.get("protocol").as_str()?.to_lowercase() {
        any if any == "-1" => "all".to_owned(),
        other => other,
    };
    let (group, ports) = (render("{security_group_id}_{type}", fields)?, render("{from_port}_{to_port}", fields)?);
    (!peers.is_empty()).then(|| format!("{group}_{protocol}_{ports}_{}", peers.join("_")))
}

pub(super) fn of_openid_provider(fields: &Value) -> Option<String> {
    let issuer = fields.get("url").as_str()?.trim_start_matches("https://");
    Some(render("arn:{$partition}:iam::{$account}:oidc-provider/", fields)? + issuer)
}

pub(super) fn of_group_membership(fields: &Value) -> Option<String> {
    let names = [fields.get("user")].into_iter().chain(fields.get("groups").elements());
    Some(names.map(Value::as_str).collect::<Option<Vec<_>>>()?.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn templates_need_every_field_that_has_no_default() {
        let fields = Value::from([
            ("name", "web".into()),
            ("empty", "".into()),
            ("later", Value::Unknown),
            ("egress", Value::Bool(true)),
            ("cluster", "arn:aws:ecs:r:1:cluster/main".into()),
            ("tag", Value::List(vec![[("key", "team".into())].into()])),
        ]);
        for (template, expected) in [
            ("{cluster=default}/{name}", Some("main/web")),
            ("policy{path=/}{name}", Some("policy/web")),
            ("{empty|absent|name}|{tag.key}:{egress=false}", Some("web|team:true")),
            ("{name}:{qualifier}", None),
            ("{later|name=x}", None),
        ] {
            assert_eq!(render(template, &fields).as_deref(), expected, "{template}");
        }
    }

    #[test]
    fn a_security_group_rule_s_id_lists_its_peers() {
        let id = |peers: &[(&str, Value)]| {
            let port = || Value::Number(0.into());
            let mut rule = Value::from([("security_group_id", "sg-1".into()), ("type", "egress".into())]);
            let rest = [("protocol", "-1".into()), ("from_port", port()), ("to_port", port())];
            rest.iter().chain(peers).for_each(|(name, value)| rule.insert(name, value.clone()));
            of_security_group_rule(&rule)
        };
        let ranges = ("cidr_blocks", Value::List(vec!["10.0.0.0/8".into(), "1.2.3.4/32".into()]));
        assert_eq!(id(&[ranges]).unwrap(), "sg-1_egress_all_0_0_10.0.0.0/8_1.2.3.4/32");
        assert_eq!(id(&[("self", Value::Bool(true))]).unwrap(), "sg-1_egress_all_0_0_self");
        assert_eq!(id(&[("source_security_group_id", "123/sg-2".into())]).unwrap(), "sg-1_egress_all_0_0_sg-2");
        assert_eq!(id(&[]), None);
    }
}
