//! Simulated clouds on loopback.
