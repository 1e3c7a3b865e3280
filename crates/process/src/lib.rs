//! Child processes that never outlive purlin.
