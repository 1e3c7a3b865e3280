//! Recovery after a kill.
