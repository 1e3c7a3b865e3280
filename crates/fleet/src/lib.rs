//! Sets of Azure virtual machines that leave nothing behind.
