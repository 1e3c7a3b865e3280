//! Microsoft's own clients against the provider and the simulator.
