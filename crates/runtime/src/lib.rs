//! Launches programs and serves their resource monitor.
