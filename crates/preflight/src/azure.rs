//! Rules for `azure-native`.

mod aks;
mod containers;
mod machines;
mod mounts;
mod networks;
mod storage;

use crate::Rule;

pub(crate) const RULES: &[Rule] = &[
    mounts::MOUNT_ON_FILE,
    containers::PORTS,
    containers::IN_PLACE_CHANGE,
    storage::ACCOUNT_NAME,
    storage::PREMIUM_SHARE_QUOTA,
    aks::SERVICE_RANGE,
    aks::SUBNET_SIZE,
    aks::POOL_NAME,
    aks::DEFAULT_ROUTE,
    machines::COMPUTER_NAME,
    machines::KEY_PATH,
    machines::PREMIUM_DISK,
    networks::SUBNET_RANGE,
    networks::RULE_PRIORITY,
    networks::STATIC_ADDRESS,
];

const NETWORK: &str = "azure-native:network:VirtualNetwork";
const SUBNET: &str = "azure-native:network:Subnet";
