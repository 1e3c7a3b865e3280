//! The bindings of a small schema are checked in under `fixture/`, so that this file can both compare and run them.
//! After a change to the generator, run the tests with `UPDATE_FIXTURE=1`.

#![allow(clippy::unwrap_used, reason = "a failure here fails the test")]

use std::collections::BTreeSet;
use std::path::Path;

use fs_err as fs;
use purlin_codegen::{CargoProject, Schema, builtin_schema, generate};
use purlin_sdk::testing::Mocks;
use purlin_sdk::{Options, json};
use tempfile::TempDir;

macro_rules! generated {
    ($($name:ident = $path:literal),*) => {$(
        #[allow(warnings, clippy::all, reason = "the generated crate's root allows the same, and is public")]
        #[path = $path]
        mod $name;
    )*};
}

generated!(
    animals = "fixture/animals.rs",
    index = "fixture/index.rs",
    pens = "fixture/pens.rs",
    shop = "fixture/shop.rs"
);

const PACKAGE: purlin_sdk::bindings::Package =
    purlin_sdk::bindings::Package { plugin: "zoo", version: None, download_url: None, parameterization: None };

const MANIFEST: &str = "[package]\nname = \"app\"\n\n[dependencies]\npurlin-sdk = { path = \"../sdk\" } # kept\n";

fn zoo() -> Schema {
    Schema::parse(include_str!("fixture/schema.json")).unwrap()
}

fn set(names: &[&str]) -> BTreeSet<String> {
    names.iter().map(ToString::to_string).collect()
}

fn project(manifest: &str) -> (TempDir, CargoProject) {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("Cargo.toml"), manifest).unwrap();
    let project = CargoProject::open(folder.path()).unwrap();
    (folder, project)
}

#[test]
fn the_fixture_is_what_the_generator_writes() {
    let (folder, project) = project(MANIFEST);
    project.write(&generate(&zoo(), &set(&[]), &set(&[])).unwrap()).unwrap();
    for module in ["animals", "index", "pens", "shop"] {
        let written = fs::read_to_string(folder.path().join(format!("sdks/zoo/src/{module}.rs"))).unwrap();
        let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixture/{module}.rs"));
        if std::env::var_os("UPDATE_FIXTURE").is_some() {
            fs::write(&fixture, &written).unwrap();
        }
        assert_eq!(written, fs::read_to_string(fixture).unwrap());
    }
}

#[test]
fn bindings_send_the_schemas_names_defaults_and_secrets() {
    let stack = Mocks::new().run(|cx| {
        let provider = index::Provider::named("east").create(cx);
        let cub = animals::AnimalArgs::new().name("Cub").mother(animals::AnimalArgs::new().name(provider.id()));
        let pen = pens::Pen::named("lions").r#type(pens::Kind::OpenAir).animals([cub]).code("4711").with_(true);
        pen.with(Options::new().provider(&provider)).create(cx);
        shop::Option_::named("unused").create(cx);
        Ok(())
    });
    let stack = stack.unwrap();
    let animals = json!([{ "name": "Cub", "mother": { "name": "east-id" } }]);
    let inputs = json!({ "animals": animals, "code": "[secret]", "size": 4, "type": "open-air", "with": true });
    assert_eq!(
        (stack.resource("lions").token.as_str(), &stack.resource("lions").inputs),
        ("zoo:pens/pen:Pen", &inputs)
    );
    assert_eq!(stack.resource("lions").provider.as_deref(), Some("east"));
}

#[test]
fn outputs_have_typed_fields_at_any_depth() {
    let mocks = Mocks::new()
        .resource("zoo:pens/pen:Pen", |_| json!({ "type": "heated", "map": "x marks it" }))
        .function("zoo:animals/getAnimal:getAnimal", |asked| json!({ "animal": { "name": "Cub", "mother": asked } }));
    let stack = mocks.run(|cx| {
        let animal = animals::get_animal().name("Queen").invoke(cx).animal();
        let pen = pens::Pen::named("lions").r#type(pens::Kind::V3d).animals([&animal]).create(cx);
        let ticket = index::Ticket::named("day").pen(&pen).create(cx);
        cx.export("mother", ticket.pen().animals().at(0).mother().name());
        cx.export("grandmother", animal.mother().mother().map(|it| it.is_some()));
        cx.export("computed", animal.map(|animal| animal.mother).name());
        cx.export("is new", pen.r#type().map(|kind| kind == pens::Kind::Other_("heated".into())));
        cx.export("map", pen.map_());
        Ok(())
    });
    let expected =
        json!({ "mother": "Queen", "grandmother": false, "computed": "Queen", "is new": true, "map": "[secret]" });
    assert_eq!(stack.unwrap().outputs, expected);
}

#[test]
fn only_the_named_modules_and_what_they_need_are_written_and_enabled() {
    let (folder, mut project) = project(MANIFEST);
    project.write(&generate(&zoo(), &set(&[]), &set(&[])).unwrap()).unwrap();
    project.write(&generate(&zoo(), &set(&["pens"]), &set(&["retired"])).unwrap()).unwrap();
    project.depend_on("zoo", &set(&["pens"])).unwrap();
    project.depend_on("zoo", &set(&["animals"])).unwrap();
    assert_eq!(project.generated("zoo"), set(&["animals", "index", "pens"]));
    let read = |path| fs::read_to_string(folder.path().join(path)).unwrap();
    assert_eq!(
        read("Cargo.toml"),
        format!("{MANIFEST}zoo = {{ path = \"sdks/zoo\", features = [\"animals\", \"pens\"] }}\n")
    );
    let generated = read("sdks/zoo/Cargo.toml");
    for line in ["purlin-sdk = { path = \"../../../sdk\" }", "default = [\"pens\"]", "pens = [\"animals\"]"] {
        assert!(generated.lines().any(|it| it == line), "{generated}");
    }
}

#[test]
fn a_parameterized_package_names_its_base_plugin() {
    let base = json!({ "baseProvider": { "name": "terraform-provider", "version": "0.14.0" }, "parameter": "e30=" });
    let schema =
        Schema::parse(&json!({ "name": "dns", "version": "3.4.0", "parameterization": base }).to_string()).unwrap();
    let (folder, project) = project("[dependencies.purlin-sdk]\ngit = \"https://example.com/purlin\"\n");
    project.write(&generate(&schema, &set(&[]), &set(&[])).unwrap()).unwrap();
    let read = |path| fs::read_to_string(folder.path().join("sdks/dns").join(path)).unwrap();
    assert!(
        read("Cargo.toml").contains("purlin-sdk = { git = \"https://example.com/purlin\" }"),
        "{}",
        read("Cargo.toml")
    );
    for part in ["plugin: \"terraform-provider\"", "version: Some(\"0.14.0\")", "Some([\"dns\", \"3.4.0\", \"e30=\"])"]
    {
        assert!(read("src/lib.rs").contains(part), "{part}");
    }
}

#[test]
fn awsx_names_the_aws_modules_that_it_needs() {
    let bindings = generate(&builtin_schema("awsx").unwrap().unwrap(), &set(&["ecr"]), &set(&[])).unwrap();
    assert!(bindings.requirements()["aws"].contains("ecr"));
}

#[test]
fn eks_needs_modules_of_aws_and_nothing_of_kubernetes() {
    let requirements = generate(&builtin_schema("eks").unwrap().unwrap(), &set(&[]), &set(&[])).unwrap().requirements();
    assert_eq!(requirements, [("aws".to_owned(), set(&["autoscaling", "ec2", "eks", "iam"]))].into());
}

#[test]
fn mistakes_are_refused_and_nothing_of_the_users_is_overwritten() {
    let unknown = generate(&zoo(), &set(&["pen"]), &set(&[])).unwrap_err().to_string();
    assert_eq!(unknown, "the package `zoo` has no module `pen`\nhelp: did you mean `pens`?");
    assert!(Schema::parse(r#"{"name": "../zoo"}"#).unwrap_err().message.contains("not a package name"));

    let (folder, mut project) = project(&format!("{MANIFEST}zoo = \"1\"\n"));
    assert!(project.depend_on("zoo", &set(&[])).unwrap_err().message.contains("already depends on another `zoo`"));
    fs::create_dir_all(folder.path().join("sdks/zoo/src")).unwrap();
    let refused = project.write(&generate(&zoo(), &set(&[]), &set(&[])).unwrap()).unwrap_err();
    assert!(refused.message.contains("something that purlin did not generate"));

    fs::write(folder.path().join("Cargo.toml"), "[package]\n").unwrap();
    assert!(
        CargoProject::open(folder.path()).is_err_and(|error| error.message.contains("does not depend on `purlin-sdk`"))
    );
}
