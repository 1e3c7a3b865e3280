//! The Azure part: a simulator of Azure Resource Manager.

use crate::part::Driver;

pub(crate) const DRIVER: Option<&dyn Driver> = None;
