//! Default and explicit providers, and functions.

use purlin_model::*;

use crate::kit::*;

fn at_version(name: &str, version: &str) -> Declaration {
    resource(name).fixed().with(|options| {
        options.package = Some(PackageSpec { version: Some(version.into()), ..PackageSpec::named("test") })
    })
}

fn set_region(stack: &mut Stack, region: &str) {
    stack.config.0.insert("test:region".into(), ConfigValue { text: region.into(), secret: false });
}

fn echo(arguments: Properties) -> Invocation {
    Invocation::new("test:index:echo".parse().unwrap(), arguments)
}

#[test]
fn a_default_provider_takes_the_stacks_config_and_an_upgrade_replaces_nothing() {
    let mut stack = Stack::new();
    set_region(&mut stack, "east");
    stack.up([at_version("a", "1.0.0"), at_version("b", "1.0.0")]).succeeded();
    assert_eq!(stack.cloud.ids(), ["east/a", "east/b"]);
    stack.up([at_version("a", "2.0.0"), at_version("b", "2.0.0")]).did(&[]);
    let providers: Vec<_> = stack
        .state()
        .resources
        .iter()
        .filter(|state| state.is_provider())
        .map(|state| state.urn.name().to_owned())
        .collect();
    assert_eq!(providers, ["default_2_0_0"]);
}

#[test]
fn a_change_of_provider_replaces_only_if_the_package_says_so() {
    let mut stack = Stack::with([provider("p", "east"), resource("a").fixed().served_by("p")]);
    stack.up([provider("p", "east").set("retries", 3), resource("a").fixed().served_by("p")]).did(&[]);
    stack.up([provider("q", "east"), resource("a").fixed().served_by("q")]).did(&[]);
    stack.up([provider("q", "west"), resource("a").fixed().served_by("q")]).did(&["create a", "delete a"]);
    assert_eq!((stack.cloud.ids(), stack.names()), (vec!["west/a".to_owned()], vec!["q".to_owned(), "a".to_owned()]));
}

#[test]
fn a_delete_uses_the_config_in_state() {
    let mut stack = Stack::new();
    set_region(&mut stack, "east");
    stack.up([resource("a")]).succeeded();
    set_region(&mut stack, "nowhere");
    stack.destroy().did(&["delete a"]);
}

#[test]
fn a_provider_with_unknown_config_is_asked_nothing() {
    let program =
        script([resource("base"), provider("p", "east").using("endpoint", "base"), resource("a").served_by("p")]);
    let report = Stack::new().preview(program.then(async |registrar, answers| {
        assert!(answers["a"].outputs.is_empty());
        let provider = Some(ProviderRef { urn: answers["p"].urn.clone(), id: None });
        assert_eq!(registrar.invoke(Invocation { provider, ..echo(Properties::new()) }).await?, None);
        Ok(())
    }));
    assert_eq!(report.succeeded().calls, ["check base", "reserve base"]);
}

#[test]
fn what_an_unknown_provider_serves_is_assumed_to_change() {
    let program = |zone: i32| {
        [
            resource("base").set("zone", zone),
            provider("p", "east").using("endpoint", "base"),
            resource("a").served_by("p"),
        ]
    };
    let report = Stack::with(program(1)).preview(program(2)).succeeded();
    assert_eq!(report.step(Op::Update, "a").doubt, Some(Doubt::ProviderUnknown));
}

#[test]
fn a_provider_that_cannot_be_configured_is_one_error() {
    let mut stack = Stack::new();
    set_region(&mut stack, "nowhere");
    stack.preview([resource("a"), resource("b"), resource("c").within("a")]).failed("no such region");
}

#[test]
fn default_providers_can_be_disabled() {
    let mut stack = Stack::new();
    let mut up =
        |program: Script| stack.asking(|options| options.disabled_default_providers = vec!["*".into()]).up(program);
    up(script([resource("a")])).failed("the default provider for `test` is disabled");
    up(script([provider("p", "east"), resource("a").served_by("p")])).did(&["create a"]);
}

#[test]
fn a_function_is_not_called_with_an_unknown_argument_or_before_its_dependencies_exist() {
    let program = script([component("group"), resource("a").child_of("group")]).then(async |registrar, answers| {
        let nested = Properties::from([("list".into(), vec![Value::Unknown.secret()].into())]);
        assert_eq!(registrar.invoke(echo(nested)).await?, None);
        let depends_on = vec![answers["group"].urn.clone()];
        let result = registrar.invoke(Invocation { depends_on, ..echo(Properties::new()) }).await?;
        assert_eq!(result.is_some(), registrar.info().mode == Mode::Apply);
        Ok(())
    });
    let mut stack = Stack::new();
    assert!(!stack.preview(program.clone()).succeeded().called("invoke echo"));
    assert!(stack.up(program).succeeded().called("invoke echo"));
}

#[test]
fn a_function_waits_for_a_dependency_in_flight() {
    Stack::with(script([resource("first")]).then(async |registrar, _| {
        let invoking = async {
            tokio::time::sleep(std::time::Duration::from_millis(1)).await;
            let result =
                registrar.invoke(Invocation { depends_on: vec![urn("slow")], ..echo(Properties::new()) }).await;
            assert!(result.unwrap().is_some() && registrar.resource(&urn("slow")).is_some());
        };
        Ok(tokio::join!(registrar.register(resource("slow").registration), invoking).0.map(drop)?)
    }));
}

#[test]
fn a_function_inherits_its_parents_provider() {
    Stack::with(script([provider("p", "east"), component("group").served_by("p")]).then(async |registrar, answers| {
        let result = registrar
            .invoke(Invocation { parent: Some(answers["group"].urn.clone()), ..echo(Properties::new()) })
            .await?;
        assert_eq!(result.unwrap()["region"], "east".into());
        Ok(())
    }));
}
