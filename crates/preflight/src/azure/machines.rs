//! Virtual machines.

use purlin_model::Diagnostic;

use crate::Rule;
use crate::rule::Subject;

const MACHINE: &str = "azure-native:compute:VirtualMachine";

pub(super) const COMPUTER_NAME: Rule = Rule {
    id: "azure-windows-computer-name",
    summary: "A Windows machine's computer name is too long, all digits or has punctuation",
    explanation: "Windows takes a computer name of at most 15 characters that is not all digits and has no punctuation \
        but hyphens. The name of the Azure resource is not limited in this way.",
    source: "https://github.com/Azure/azure-quickstart-templates/issues/13440",
    types: &[MACHINE],
    check: |machine| computer_name(machine).into_iter().collect(),
};

fn computer_name(machine: &Subject<'_>) -> Option<Diagnostic> {
    let name = machine.at("osProfile.computerName");
    let publisher = machine.at("storageProfile.imageReference.publisher");
    let is_windows = machine.at("storageProfile.osDisk.osType").is("Windows")
        || publisher.text().is_some_and(|publisher| publisher.to_lowercase().starts_with("microsoftwindows"))
        || machine.at("osProfile.windowsConfiguration").is_object();
    let problem = match name.text().filter(|text| is_windows && !text.is_empty())? {
        text if text.chars().count() > 15 => "is longer than 15 characters",
        text if text.bytes().all(|c| c.is_ascii_digit()) => "is all digits",
        text if text.bytes().any(|c| c.is_ascii_punctuation() && c != b'-') => "has punctuation",
        _ => return None,
    };
    Some(
        name.error(format!("the Windows computer name {name} {problem}"))
            .with_help("use up to 15 letters, digits and hyphens"),
    )
}

pub(super) const KEY_PATH: Rule = Rule {
    id: "azure-ssh-key-path",
    summary: "A machine's SSH key is not put in the administrator's authorized_keys",
    explanation: "Azure writes a public key to one place only: /home/<adminUsername>/.ssh/authorized_keys.",
    source: "https://github.com/Azure/WALinuxAgent/issues/1852",
    types: &[MACHINE],
    check: key_paths,
};

fn key_paths(machine: &Subject<'_>) -> Vec<Diagnostic> {
    let user = machine.at("osProfile.adminUsername");
    let Some(wanted) = user.text().map(|user| format!("/home/{user}/.ssh/authorized_keys")) else { return Vec::new() };
    let paths = machine.at("osProfile.linuxConfiguration.ssh.publicKeys").items().into_iter().map(|key| key.at("path"));
    let wrong = paths.filter(|path| path.text().is_some_and(|path| path != wanted));
    wrong
        .map(|path| {
            path.error(format!("Azure will not put a key in {path}")).with_help(format!("use {}", user.quote(&wanted)))
        })
        .collect()
}

pub(super) const PREMIUM_DISK: Rule = Rule {
    id: "azure-premium-disk-size",
    summary: "A premium disk is on a machine size that has no premium storage",
    explanation: "Only some sizes, most of them with an `s` in the name, take Premium_LRS disks. The rule knows a list \
        of sizes that do not, and says nothing about any other.",
    source: "https://github.com/google/cloud-forensics-utils/issues/488",
    types: &[MACHINE],
    check: premium_disks,
};

const WITHOUT_PREMIUM_STORAGE: &[&str] = &[
    "A0", "A1", "A2", "A3", "A4", "A1_v2", "A2_v2", "A4_v2", "A8_v2", "D1", "D2", "D3", "D4", "D1_v2", "D2_v2",
    "D3_v2", "D4_v2", "D5_v2", "D2_v3", "D4_v3", "D8_v3", "D16_v3", "E2_v3", "E4_v3", "E8_v3", "F1", "F2", "F4", "F8",
    "F16",
];

fn premium_disks(machine: &Subject<'_>) -> Vec<Diagnostic> {
    let size = machine.at("hardwareProfile.vmSize");
    if !WITHOUT_PREMIUM_STORAGE.iter().any(|known| size.is(&format!("Standard_{known}"))) {
        return Vec::new();
    }
    let disks = [machine.at("storageProfile.osDisk")].into_iter().chain(machine.at("storageProfile.dataDisks").items());
    let premium = disks.map(|disk| disk.at("managedDisk.storageAccountType")).filter(|kind| kind.is("Premium_LRS"));
    let help = "use StandardSSD_LRS, or a size with premium storage";
    premium.map(|kind| kind.error(format!("the size {size} takes no premium disk")).with_help(help)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{assert_rule, resource};

    #[test]
    fn only_windows_limits_the_computer_name() {
        let machine = |os, name| {
            [resource(
                MACHINE,
                "m",
                json!({"osProfile": {"computerName": name}, "storageProfile": {"osDisk": {"osType": os}}}),
            )]
        };
        let message = "the Windows computer name `web_1` has punctuation";
        assert_rule(
            &COMPUTER_NAME,
            |name| machine(json!("Windows"), name),
            (json!("web_1"), message),
            [json!("fifteen-chars-1")],
        );
        assert_rule(&COMPUTER_NAME, |os| machine(os, json!("web_1")), (json!("Windows"), message), [json!("Linux")]);
        let too_long =
            (json!("sixteen-chars-12"), "the Windows computer name `sixteen-chars-12` is longer than 15 characters");
        assert_rule(&COMPUTER_NAME, |name| machine(json!("Windows"), name), too_long, []);
        let digits = (json!("1234"), "the Windows computer name `1234` is all digits");
        assert_rule(&COMPUTER_NAME, |name| machine(json!("Windows"), name), digits, [json!("1234a")]);
    }

    #[test]
    fn a_key_goes_to_the_administrator() {
        let keys = json!({"ssh": {"publicKeys": [{"path": "/home/ada/.ssh/authorized_keys"}]}});
        let machine =
            |user| [resource(MACHINE, "m", json!({"osProfile": {"adminUsername": user, "linuxConfiguration": keys}}))];
        assert_rule(
            &KEY_PATH,
            machine,
            (json!("root"), "Azure will not put a key in `/home/ada/.ssh/authorized_keys`"),
            [json!("ada")],
        );
    }

    #[test]
    fn a_premium_disk_needs_a_size_that_takes_it() {
        let storage = json!({"dataDisks": [{"managedDisk": {"storageAccountType": "Premium_LRS"}}]});
        let machine =
            |size| [resource(MACHINE, "m", json!({"hardwareProfile": {"vmSize": size}, "storageProfile": storage}))];
        assert_rule(
            &PREMIUM_DISK,
            machine,
            (json!("Standard_F4"), "the size `Standard_F4` takes no premium disk"),
            [json!("Standard_F4s")],
        );
    }
}
