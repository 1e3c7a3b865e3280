//! A project's `kubeconfig` output, as the cluster of the projects after it.

use crate::harness::{Lab, shared_kubeconfig};

/// A platform of `projects`, in which `cluster` exports the shared control plane's kubeconfig and `app` makes a
/// config map named `name` with no provider. The machine has no kubeconfig of its own.
fn platform(projects: &str, name: &str) -> Lab {
    let lab = Lab::new().with_kubernetes().env("PULUMI_STACK", "dev");
    lab.write("Purlin.yaml", format!("projects: {projects}\n"));
    let exports = "name: cluster\nruntime: yaml\noutputs:\n  kubeconfig: {fn::readFile: kubeconfig}\n";
    lab.write("cluster/Pulumi.yaml", exports);
    lab.write("cluster/kubeconfig", fs_err::read(shared_kubeconfig()).unwrap());
    lab.write("between/Pulumi.yaml", "name: between\nruntime: yaml\n");
    let map = format!("{{type: 'kubernetes:core/v1:ConfigMap', properties: {{metadata: {{name: {name}}}}}}}");
    lab.write("app/Pulumi.yaml", format!("name: app\nruntime: yaml\nresources:\n  map: {map}\n"));
    lab
}

fn exists(lab: &Lab, name: &str) -> bool {
    lab.kubectl("--kubeconfig cluster/kubeconfig get configmaps -o name").stdout.contains(name)
}

#[test]
fn it_reaches_a_project_that_needs_it_through_another_and_stays_when_that_runs_alone() {
    let lab = platform("[cluster, {path: between, needs: cluster}, {path: app, needs: between}]", "through-needs");
    lab.ok("all up --yes");
    assert!(exists(&lab, "through-needs"));
    lab.ok("-C app preview --expect-no-changes");
    lab.ok("all destroy --yes");
    assert!(!exists(&lab, "through-needs"));
}

#[test]
fn a_reference_decides_it_however_late_it_is_read() {
    let lab = platform("[app, cluster]", "through-reference");
    let late =
        "{type: 'pulumi:pulumi:StackReference', name: organization/cluster/dev, options: {dependsOn: ['${map}']}}";
    lab.write("app/Pulumi.yaml", format!("{}  late: {late}\n", lab.read("app/Pulumi.yaml")));
    lab.ok("all up --yes").says_once("`needs: [cluster]`");
    assert!(exists(&lab, "through-reference"));
}

#[test]
fn two_that_differ_are_refused_only_where_one_is_used() {
    let lab = platform("[cluster, other, {path: between, needs: [cluster, other]}]", "ambiguous");
    lab.write("other/Pulumi.yaml", "name: other\nruntime: yaml\noutputs:\n  kubeconfig: {kind: Config}\n");
    lab.ok("all preview");
    lab.edit("Purlin.yaml", "between", "app");
    lab.fails("all up --yes").says_once("the default cluster could be that of `cluster` or `other`");
    assert!(!exists(&lab, "ambiguous"));
}
