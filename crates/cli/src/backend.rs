//! Opening the backend that holds state.
