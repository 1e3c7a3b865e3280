//! The AWS part.

use crate::part::Driver;

pub(crate) const DRIVER: Option<&dyn Driver> = None;
