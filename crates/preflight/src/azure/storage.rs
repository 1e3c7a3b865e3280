//! Storage accounts and file shares.

use purlin_model::Diagnostic;

use crate::Rule;
use crate::rule::Subject;

const ACCOUNT: &str = "azure-native:storage:StorageAccount";
const SHARE: &str = "azure-native:storage:FileShare";

pub(super) const ACCOUNT_NAME: Rule = Rule {
    id: "azure-storage-name",
    summary: "A storage account's name is not 3 to 24 lower-case letters and digits",
    explanation: "The limit holds for a generated name too, which adds 8 characters to the resource's own name.",
    source: "https://github.com/pulumi/pulumi-azure-native/issues/3665",
    types: &[ACCOUNT],
    check: |account| account_name(account).into_iter().collect(),
};

fn account_name(account: &Subject<'_>) -> Option<Diagnostic> {
    let name = account.at("accountName");
    let is_valid =
        |name: &str| (3..=24).contains(&name.len()) && name.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9'));
    let help = "use 3 to 24 lower-case letters and digits, in `accountName` or the resource's name";
    (!is_valid(name.text()?)).then(|| name.error(format!("{name} cannot name a storage account")).with_help(help))
}

pub(super) const PREMIUM_SHARE_QUOTA: Rule = Rule {
    id: "azure-premium-share-quota",
    summary: "A share on a premium file account has a quota under 100 GiB",
    explanation: "A FileStorage account with the Premium_LRS or Premium_ZRS SKU takes no share smaller than 100 GiB.",
    source: "https://github.com/hashicorp/terraform-provider-azurerm/issues/4782",
    types: &[SHARE],
    check: |share| share_quota(share).into_iter().collect(),
};

fn share_quota(share: &Subject<'_>) -> Option<Diagnostic> {
    let (quota, account) = (share.at("shareQuota"), share.source("accountName", ACCOUNT)?);
    let sku = account.at("sku.name");
    let is_premium = account.at("kind").is("FileStorage") && (sku.is("Premium_LRS") || sku.is("Premium_ZRS"));
    let is_its_account = !share.at("accountName").differs_from(&account.at("accountName"));
    (is_premium && is_its_account && quota.number()? < 100.0).then(|| {
        let message = format!("{quota} GiB is too small for a share on the premium account `{}`", account.name());
        quota.error(message).with_help("ask for at least 100, or use a standard account")
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{assert_rule, resource};

    #[test]
    fn an_account_name_is_short_and_plain() {
        let account = |name| [resource(ACCOUNT, "a", json!({"accountName": name}))];
        assert_rule(
            &ACCOUNT_NAME,
            account,
            (json!("my-logs"), "`my-logs` cannot name a storage account"),
            [json!("a".repeat(24))],
        );
    }

    #[test]
    fn a_small_share_needs_a_standard_account() {
        let program = |sku, quota| {
            let account = resource(ACCOUNT, "files", json!({"kind": "FileStorage", "sku": {"name": sku}}));
            [account, resource(SHARE, "s", json!({"accountName": "@files", "shareQuota": quota}))]
        };
        let message = "99 GiB is too small for a share on the premium account `files`";
        assert_rule(
            &PREMIUM_SHARE_QUOTA,
            |quota| program(json!("Premium_LRS"), quota),
            (json!(99), message),
            [json!(100)],
        );
        assert_rule(
            &PREMIUM_SHARE_QUOTA,
            |sku| program(sku, json!(99)),
            (json!("Premium_ZRS"), message),
            [json!("PremiumV2_LRS")],
        );
    }
}
