//! App Service and Container Apps.

use serde_json::{Map, Value, json};

use super::Action;
use crate::azure::arm::Draft;
use crate::azure::cloud::Cloud;
use crate::azure::error::{ArmError, Outcome};
use crate::azure::id::Id;
use crate::azure::json::Json;
use crate::azure::record::{Record, host};

const SITE_TYPE: &str = "Microsoft.Web/sites";

pub(super) fn plan(draft: &mut Draft) {
    draft.record.body.fill("kind", "app");
    draft.defaults(json!({"reserved": false, "perSiteScaling": false}));
    draft.computed(json!({"status": "Ready", "resourceGroup": draft.record.id.first(4).name()}));
}

pub(super) fn check_plan_unused(cloud: &Cloud, plan: &Record) -> Outcome {
    let uses = |site: &&Record| Id::new(site.body.text("properties.serverFarmId")) == plan.id;
    cloud.of_type(&plan.id.subscription(), SITE_TYPE).find(uses).map_or(Ok(()), |site| {
        Err(ArmError::conflict(
            "Conflict",
            format!("Plan '{}' still has the app '{}'.", plan.id.name(), site.id.name()),
        ))
    })
}

/// A site's name, and for a slot the slot's too.
fn site_label(id: &Id) -> String {
    if id.is(SITE_TYPE) { id.name().to_owned() } else { format!("{}-{}", id.first(8).name(), id.name()) }
}

pub(super) fn site(cloud: &mut Cloud, draft: &mut Draft) -> Outcome {
    let plan = Id::new(draft.record.body.text("properties.serverFarmId"));
    if plan.group().is_some() && cloud.get(&plan).is_none() {
        return Err(ArmError::missing("NotFound", format!("Cannot find the App Service plan '{}'.", plan.name())));
    }
    let mut config = json!({"properties": draft.record.body.cut("properties.siteConfig")});
    store_settings(cloud, &draft.record.id, &mut config);
    edit_config(cloud, &draft.record.id, "web", |body| {
        if config["properties"].is_object() {
            body.merge(config);
        }
        body.fill("properties", json!({"numberOfWorkers": 1, "alwaysOn": false}));
    });
    let (name, address) =
        (host(format!("{}.azurewebsites.net", site_label(&draft.record.id))), draft.record.public_address());
    draft.record.body.fill("kind", "app");
    draft.defaults(json!({"enabled": true, "httpsOnly": false}));
    draft.computed(json!({
        "state": "Running",
        "defaultHostName": name,
        "hostNames": [name],
        "enabledHostNames": [name],
        "outboundIpAddresses": address,
        "possibleOutboundIpAddresses": address,
        "resourceGroup": draft.record.id.first(4).name(),
    }));
    Ok(())
}

pub(super) fn config(cloud: &mut Cloud, draft: &mut Draft) {
    if let Some(site) = draft.record.id.parent().filter(|_| draft.record.id.name() == "web") {
        store_settings(cloud, &site, &mut draft.record.body);
    }
}

/// Moves the settings and connection strings of a `config/web` body to where only a POST can read them.
fn store_settings(cloud: &mut Cloud, site: &Id, config: &mut Value) {
    let by_name = |items: &[Value], value: fn(&Value) -> Value| -> Map<_, _> {
        items.iter().map(|item| (item.text("name").to_owned(), value(item))).collect()
    };
    if let Value::Array(settings) = config.cut("properties.appSettings") {
        let settings = by_name(&settings, |setting| setting["value"].clone());
        edit_config(cloud, site, "appsettings", |body| body.set("properties", settings));
    }
    if let Value::Array(strings) = config.cut("properties.connectionStrings") {
        let strings = by_name(&strings, |string| json!({"value": string["connectionString"], "type": string["type"]}));
        edit_config(cloud, site, "connectionstrings", |body| body.set("properties", strings));
    }
}

fn edit_config(cloud: &mut Cloud, site: &Id, name: &str, change: impl FnOnce(&mut Value)) {
    let id = site.join("config").join(name);
    let mut record = cloud.get(&id).cloned().unwrap_or_else(|| Record::new(id, cloud.now));
    change(&mut record.body);
    cloud.put(record);
}

pub(super) fn publishing_credentials(action: &Action) -> Option<Value> {
    (action.name == "config/publishingcredentials/list").then(|| {
        let site = action.owner;
        let (label, password) = (site_label(&site.id), site.guid("publishing"));
        let uri = format!("https://${label}:{password}@{}", host(format!("{label}.scm.azurewebsites.net")));
        json!({
            "id": site.id.join("publishingcredentials").join(&label).as_str(),
            "name": label,
            "type": "Microsoft.Web/sites/publishingcredentials",
            "properties": {"publishingUserName": format!("${label}"), "publishingPassword": password, "scmUri": uri},
        })
    })
}

pub(super) fn static_site(draft: &mut Draft) {
    draft.computed(json!({"defaultHostname": host(format!("{}.azurestaticapps.net", draft.record.label("host")))}));
}

pub(super) fn environment(draft: &mut Draft) {
    let record = &draft.record;
    let domain = host(format!("{}.{}.azurecontainerapps.io", record.label("domain"), record.body.text("location")));
    draft.computed(json!({"defaultDomain": domain, "staticIp": record.public_address()}));
}

pub(super) fn container_app(cloud: &Cloud, draft: &mut Draft) -> Outcome {
    let Record { id, body, .. } = &draft.record;
    let named = ["properties.environmentId", "properties.managedEnvironmentId"].map(|path| body.text(path));
    let named = Id::new(named.into_iter().find(|text| !text.is_empty()).unwrap_or_default());
    let Some(environment) = cloud.get(&named) else {
        return Err(ArmError::bad("ManagedEnvironmentNotFound", format!("The environment '{named}' was not found.")));
    };
    let domain = environment.body.text("properties.defaultDomain");
    let revision = format!("{}--{}", id.name(), draft.record.label(&body.at("properties.template").to_string()));
    if body.at("properties.configuration.ingress").is_object() {
        let ingress = json!({"fqdn": format!("{}.{domain}", id.name())});
        draft.computed(
            json!({"configuration": {"ingress": ingress}, "latestRevisionFqdn": format!("{revision}.{domain}")}),
        );
    }
    draft.defaults(json!({
        "environmentId": named.as_str(),
        "managedEnvironmentId": named.as_str(),
        "configuration": {"activeRevisionsMode": "Single"},
    }));
    draft.computed(json!({
        "runningStatus": "Running",
        "latestRevisionName": revision,
        "latestReadyRevisionName": revision,
        "outboundIpAddresses": [environment.body.at("properties.staticIp")],
    }));
    keep_secrets(draft);
    Ok(())
}

/// Keeps the values of secrets for `listSecrets`. A secret sent without a value keeps the one it had.
pub(super) fn keep_secrets(draft: &mut Draft) {
    let Record { body, private, .. } = &mut draft.record;
    let secrets = body.items("properties.configuration.secrets").iter().map(|secret| {
        let known = private.items("secrets").iter().find(|known| known["name"] == secret["name"]);
        known.filter(|_| secret["value"].is_null()).unwrap_or(secret).clone()
    });
    let secrets: Vec<_> = secrets.collect();
    private.set("secrets", secrets);
}

pub(super) fn act_on_container_app(action: &Action) -> Option<Value> {
    (action.name == "listsecrets").then(|| json!({"value": action.owner.private.items("secrets")}))
}
