//! Holds our definitions against the descriptors in Pulumi's published Python SDK.

use std::collections::BTreeSet;
use std::env::var_os;
use std::path::PathBuf;
use std::process::Command;

use protox::prost_reflect::{DescriptorPool, Kind, MessageDescriptor};

const DUMP_DESCRIPTORS: &str = "
import sys
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from pulumi.runtime.proto import engine_pb2, errors_pb2, events_pb2, language_pb2, resource_pb2, status_pb2
files, seen = FileDescriptorSet(), set()
def add(file):
    if file.name not in seen:
        seen.add(file.name)
        for dependency in file.dependencies:
            add(dependency)
        file.CopyToProto(files.file.add())
for module in engine_pb2, errors_pb2, events_pb2, language_pb2, resource_pb2, status_pb2:
    add(module.DESCRIPTOR)
sys.stdout.buffer.write(files.SerializeToString())
";

/// Messages that travel as bytes inside another, so that no method names them.
const EMBEDDED: [&str; 11] = [
    "TransformRequest",
    "TransformResponse",
    "TransformInvokeRequest",
    "TransformInvokeResponse",
    "ResourceHookRequest",
    "ResourceHookResponse",
    "ErrorHookRequest",
    "ErrorHookResponse",
    "ErrorResourceInitFailed",
    "ConfigureErrorMissingKeys",
    "InputPropertiesError",
];

fn published_definitions() -> DescriptorPool {
    let tools = var_os("PURLIN_TEST_TOOLS").map(PathBuf::from).unwrap_or_else(|| {
        let cache = var_os("XDG_CACHE_HOME").map(PathBuf::from);
        cache.unwrap_or_else(|| std::env::home_dir().unwrap().join(".cache")).join("purlin-test-tools")
    });
    let output = Command::new(tools.join("python/current/bin/python"))
        .args(["-c", DUMP_DESCRIPTORS])
        .output()
        .expect("the test tools are missing: run scripts/test");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    DescriptorPool::decode(&output.stdout[..]).unwrap()
}

/// Pulumi mixes `aliasURNs` with `replace_with`; we spell every name the second way.
fn spelling(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}

fn compare(ours: &MessageDescriptor, theirs: &MessageDescriptor, covered: &mut BTreeSet<String>) {
    covered.insert(ours.full_name().to_owned());
    for field in ours.fields() {
        let name = field.full_name();
        let other = theirs.get_field(field.number()).unwrap_or_else(|| panic!("{name} has no counterpart"));
        assert_eq!(spelling(field.name()), spelling(other.name()), "{name}");
        assert_eq!(field.cardinality(), other.cardinality(), "{name}");
        assert_eq!(field.supports_presence(), other.supports_presence(), "{name}");
        match (field.kind(), other.kind()) {
            (Kind::Message(a), Kind::Message(b)) if a.package_name() == "google.protobuf" => {
                assert_eq!(a.full_name(), b.full_name(), "{name}");
            }
            (Kind::Message(a), Kind::Message(b)) => compare(&a, &b, covered),
            (Kind::Enum(a), Kind::Enum(b)) => {
                for value in a.values() {
                    assert_eq!(value.name(), b.get_value(value.number()).unwrap().name(), "{name}");
                }
            }
            (a, b) => assert_eq!(a, b, "{name}"),
        }
    }
}

#[test]
fn names_and_numbers_match_the_published_sdk() {
    let (ours, theirs) = (crate::our_definitions().descriptor_pool(), published_definitions());
    let mut covered = BTreeSet::new();
    for service in ours.services() {
        let other = theirs.get_service_by_name(service.full_name()).unwrap();
        for method in service.methods() {
            let name = method.full_name();
            let other = other.methods().find(|other| other.name() == method.name()).expect(name);
            assert_eq!(method.is_client_streaming(), other.is_client_streaming(), "{name}");
            assert_eq!(method.is_server_streaming(), other.is_server_streaming(), "{name}");
            compare(&method.input(), &other.input(), &mut covered);
            compare(&method.output(), &other.output(), &mut covered);
        }
    }
    let embedded = EMBEDDED.map(|name| (name, format!("pulumirpc.{name}")));
    for (name, their_name) in embedded.into_iter().chain([("StatusDetails", "google.rpc.Status".to_owned())]) {
        let message = ours.get_message_by_name(&format!("pulumirpc.{name}")).unwrap();
        compare(&message, &theirs.get_message_by_name(&their_name).expect(name), &mut covered);
    }
    for message in ours.all_messages().filter(|message| message.package_name() == "pulumirpc") {
        assert!(covered.contains(message.full_name()), "{} was not compared", message.full_name());
    }
}
