//! Uses what the examples do not: options, components, providers, reads, assets, stack references, `defer` and a plugin.

use std::time::Duration;

use azure_native::{authorization, resources, storage};
use purlin_sdk::{Asset, Context, Options, Result, Secret, format_output};

#[derive(serde::Deserialize)]
struct Config {
    group_name: String,
    greeting: Secret<String>,
    upstream: Option<String>,
}

fn main() -> std::process::ExitCode {
    purlin_sdk::run(program)
}

fn program(cx: &Context) -> Result {
    let config: Config = cx.config()?;
    if let Some(upstream) = &config.upstream {
        let upstream = cx.stack_reference(upstream);
        let group = resources::ResourceGroup::named("shared").read(cx, upstream.output::<String>("groupId"));
        cx.export("location", group.location());
        cx.export("greeting", upstream.output::<String>("greeting"));
        return Ok(());
    }

    let east = azure_native::Provider::named("east").location("eastus").create(cx);
    let site = cx.component("tour:index:Site", "site", Options::new().provider(&east), |cx| {
        let options =
            Options::new().renamed_from("first").ignore_changes("tags").create_timeout(Duration::from_secs(600));
        let group = resources::ResourceGroup::named(config.group_name).with(options).create(cx);
        let account = storage::StorageAccount::named("files")
            .resource_group_name(group.name())
            .kind(storage::Kind::StorageV2)
            .sku(storage::SkuArgs::new().name(storage::SkuName::StandardLrs))
            .create(cx);
        (group, account)
    });
    let (group, account) = site.into_inner();
    let page = cx.defer(&account.name(), {
        let group = group.clone();
        move |cx, account| {
            let container =
                storage::BlobContainer::named("pages").resource_group_name(group.name()).account_name(&account);
            let blob = storage::Blob::named("index.html").resource_group_name(group.name()).account_name(account);
            Ok(blob.container_name(container.create(cx).name()).source(Asset::text("hello")).create(cx).name())
        }
    });
    cx.export("page", page);
    cx.export("welcome", hello::greet().who("world").invoke(cx).text());
    cx.export("groupId", group.id());
    cx.export("location", group.location());
    cx.export("greeting", format_output!("{}!", config.greeting));
    cx.export("tenant", authorization::get_client_config().invoke(cx).tenant_id());
    Ok(())
}
