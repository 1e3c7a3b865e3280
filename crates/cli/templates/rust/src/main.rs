//! A resource group and a storage account on Azure.

use azure_native::{resources, storage};
use purlin_sdk::{Context, Result};

fn main() -> std::process::ExitCode {
    purlin_sdk::run(program)
}

fn program(cx: &Context) -> Result {
    let group = resources::ResourceGroup::named("app").create(cx);

    let account = storage::StorageAccount::named("files")
        .resource_group_name(group.name())
        .kind(storage::Kind::StorageV2)
        .sku(storage::SkuArgs::new().name(storage::SkuName::StandardLrs))
        .minimum_tls_version(storage::MinimumTlsVersion::Tls12)
        .allow_blob_public_access(false)
        .create(cx);

    let keys =
        storage::list_storage_account_keys().resource_group_name(group.name()).account_name(account.name()).invoke(cx);

    cx.export("accountName", account.name());
    cx.export("accountKey", keys.keys().at(0).value().secret());
    Ok(())
}
