//! Fleets of virtual machines.
