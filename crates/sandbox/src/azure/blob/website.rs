//! An account's service properties, and the static website that they switch on.

use serde_json::json;

use super::{Target, items, xml};
use crate::azure::arm;
use crate::azure::cloud::Cloud;
use crate::azure::error::{ArmError, Outcome};
use crate::azure::json::Json;
use crate::azure::message::{Reply, Request};
use crate::azure::record::Record;

const CONTAINER: &str = "$web";
const WEBSITE: &str = "StaticWebsite";
const DISABLED: &str = "<Enabled>false</Enabled>";

/// The sections of the service properties. A write keeps those that it leaves out.
const SECTIONS: [&str; 7] =
    ["Logging", "HourMetrics", "MinuteMetrics", "Cors", "DefaultServiceVersion", "DeleteRetentionPolicy", WEBSITE];

fn section<'a>(account: &'a Record, name: &str) -> Option<&'a str> {
    account.private["service"][name].as_str().or((name == WEBSITE).then_some(DISABLED))
}

pub(super) fn service_properties(account: &Record) -> Reply {
    let sections = SECTIONS.into_iter().filter_map(|name| Some(xml::element(name, section(account, name)?)));
    xml::reply(200, &xml::element("StorageServiceProperties", &sections.collect::<String>()))
}

pub(super) fn set_service_properties(cloud: &mut Cloud, request: &Request, target: &Target) -> Outcome<Reply> {
    let document = String::from_utf8_lossy(&request.body);
    if !document.contains("<StorageServiceProperties") {
        return Err(ArmError::bad("InvalidXmlDocument", "The body must be a StorageServiceProperties element."));
    }
    let mut account = target.account.clone();
    for (name, content) in SECTIONS.into_iter().filter_map(|name| Some((name, xml::find(&document, name)?))) {
        account.private.set(&format!("service.{name}"), content);
    }
    let container =
        Target { account: account.clone(), container: CONTAINER.to_owned(), name: String::new() }.container_id();
    if setting(&account, "Enabled").as_deref() == Some("true") && cloud.get(&container).is_none() {
        arm::provide(cloud, &container, json!({}))?;
    }
    cloud.put(account);
    Ok(Reply::empty(202))
}

fn setting(account: &Record, name: &str) -> Option<String> {
    xml::find(section(account, WEBSITE)?, name).map(xml::unescape)
}

/// Serves a page of an account's static website.
pub(in crate::azure) fn website(cloud: &Cloud, request: &Request) -> Outcome<Reply> {
    let path = request.path.strip_prefix("/web/").unwrap_or_default();
    let (account, page) = path.split_once('/').unwrap_or((path, ""));
    let mut target = Target::parse(cloud, &format!("{account}/{CONTAINER}/{page}"))?;
    if !request.method.is_safe() {
        return Err(ArmError::new(405, "UnsupportedHttpVerb", "A static website can only be read."));
    }
    if setting(&target.account, "Enabled").as_deref() != Some("true") {
        return Err(ArmError::missing("WebsiteDisabled", "The account's static website is not enabled."));
    }
    let index = setting(&target.account, "IndexDocument").unwrap_or_default();
    let folder = target.name.trim_end_matches('/');
    let in_folder = if folder.is_empty() { index } else { format!("{folder}/{index}") };
    let fallback = setting(&target.account, "ErrorDocument404Path").unwrap_or_default();
    for (name, status) in [(target.name.clone(), None), (in_folder, None), (fallback, Some(404))] {
        target.name = name;
        if let Ok(blob) = target.find_blob(cloud) {
            return items::read(cloud, request, blob)
                .map(|reply| Reply { status: status.unwrap_or(reply.status), ..reply });
        }
    }
    Err(ArmError::missing("WebContentNotFound", "The requested content does not exist."))
}
