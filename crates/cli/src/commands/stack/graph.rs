//! `purlin stack graph`.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use purlin_model::{Diagnostic, ResourceState, Snapshot, Urn};

use crate::failure::Result;
use crate::stack::Stack;
use crate::ui;

/// Write a stack's dependency graph in Graphviz's DOT language
#[derive(clap::Args)]
pub struct Args {
    /// The file to write; without one, the graph is printed
    file: Option<PathBuf>,
    /// Leave out the edges from children to parents
    #[arg(long)]
    ignore_parent_edges: bool,
    /// Leave out the edges from resources to their dependents
    #[arg(long)]
    ignore_dependency_edges: bool,
    /// The colour of dependency edges
    #[arg(long, default_value = "#246C60", value_name = "COLOR")]
    dependency_edge_color: String,
    /// The colour of parent edges
    #[arg(long, default_value = "#AA6639", value_name = "COLOR")]
    parent_edge_color: String,
    /// Label each resource with its name, not its URN
    #[arg(long)]
    short_node_name: bool,
    /// DOT statements to put at the top of the graph
    #[arg(long, value_name = "DOT")]
    dot_fragment: Option<String>,
}

pub async fn run(args: Args, stack: &Stack) -> Result {
    let graph = render(&stack.read().await?.snapshot, &args);
    let Some(file) = &args.file else { return ui::data(&graph) };
    fs_err::write(file, graph + "\n").map_err(|error| Diagnostic::error("cannot write the graph").caused_by(&error))?;
    ui::note(format!("Wrote stack dependency graph to `{}`", file.display()));
    Ok(())
}

fn render(snapshot: &Snapshot, args: &Args) -> String {
    let mut statements = Vec::from_iter(args.dot_fragment.clone());
    let mut nodes = HashMap::<&Urn, usize>::new();
    for (node, resource) in snapshot.resources.iter().enumerate() {
        let label = if args.short_node_name { resource.urn.name() } else { resource.urn.as_str() };
        statements.push(format!("Resource{node} [label={}];", quoted(label)));
        if let Some(parent) =
            resource.parent.as_ref().and_then(|urn| nodes.get(urn)).filter(|_| !args.ignore_parent_edges)
        {
            statements.push(format!("Resource{node} -> Resource{parent} [color={}];", quoted(&args.parent_edge_color)));
        }
        let dependencies: BTreeSet<_> =
            resource.dependencies.iter().filter(|_| !args.ignore_dependency_edges).collect();
        statements.extend(dependencies.into_iter().filter_map(|urn| {
            let (color, label) = (quoted(&args.dependency_edge_color), quoted(&properties_using(resource, urn)));
            Some(format!("Resource{} -> Resource{node} [color={color}, label={label}];", nodes.get(urn)?))
        }));
        nodes.insert(&resource.urn, node);
    }
    let body: String = statements.iter().map(|statement| format!("    {statement}\n")).collect();
    format!("strict digraph {{\n{body}}}")
}

fn properties_using(resource: &ResourceState, dependency: &Urn) -> String {
    let using = resource.property_dependencies.iter().filter(|(_, urns)| urns.contains(dependency));
    using.map(|(property, _)| property.as_str()).collect::<Vec<_>>().join(", ")
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
