//! Pulumi's gRPC messages and their conversion to the model.
