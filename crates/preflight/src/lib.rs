//! Rules that refuse at preview what would fail later.
