//! Rules for `azure-native`.

mod mounts;

use crate::Rule;

pub(crate) const RULES: &[Rule] = &[mounts::MOUNT_ON_FILE];
