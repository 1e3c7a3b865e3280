//! Many projects as one platform.
