//! `purlin stack graph`.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use purlin_model::{Diagnostic, ResourceState, Snapshot, Urn};

use crate::failure::Result;
use crate::stack::Stack;
use crate::ui;

/// Write a stack's dependency graph, for Graphviz or Mermaid
#[derive(clap::Args)]
pub struct Args {
    /// The file to write; without one, the graph is printed
    file: Option<PathBuf>,
    /// The graph's language
    #[arg(long, value_enum, default_value = "dot")]
    format: Format,
    /// Leave out the edges from children to parents
    #[arg(long)]
    ignore_parent_edges: bool,
    /// Leave out the edges from resources to their dependents
    #[arg(long)]
    ignore_dependency_edges: bool,
    /// Label each resource with its name, not its URN
    #[arg(long)]
    short_node_name: bool,
    /// In DOT, the colour of dependency edges
    #[arg(long, value_name = "COLOR")]
    dependency_edge_color: Option<String>,
    /// In DOT, the colour of parent edges
    #[arg(long, value_name = "COLOR")]
    parent_edge_color: Option<String>,
    /// DOT statements to put at the top of the graph
    #[arg(long, value_name = "DOT")]
    dot_fragment: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Dot,
    Mermaid,
}

/// A part of the graph. Resources are numbered by their place in the state.
enum Element<'a> {
    Node { node: usize, label: &'a str },
    Parent { child: usize, parent: usize },
    Dependency { needed: usize, user: usize, properties: String },
}

pub async fn run(args: Args, stack: &Stack) -> Result {
    let state = stack.read().await?;
    let elements = elements(&state.snapshot, &args);
    let dot_flags = [&args.dependency_edge_color, &args.parent_edge_color, &args.dot_fragment];
    let graph = match args.format {
        Format::Dot => dot(&elements, &args),
        Format::Mermaid if dot_flags.iter().all(|flag| flag.is_none()) => mermaid(&elements),
        Format::Mermaid => return Err(Diagnostic::error("colours and `--dot-fragment` apply only to DOT").into()),
    };
    let Some(file) = &args.file else { return ui::data(&graph) };
    fs_err::write(file, graph + "\n").map_err(|error| Diagnostic::error("cannot write the graph").caused_by(&error))?;
    ui::note(format!("Wrote stack dependency graph to `{}`", file.display()));
    Ok(())
}

fn elements<'a>(snapshot: &'a Snapshot, args: &Args) -> Vec<Element<'a>> {
    let mut elements = Vec::new();
    let mut nodes = HashMap::<&Urn, usize>::new();
    for (node, resource) in snapshot.resources.iter().enumerate() {
        let label = if args.short_node_name { resource.urn.name() } else { resource.urn.as_str() };
        elements.push(Element::Node { node, label });
        let parent = resource.parent.as_ref().and_then(|urn| nodes.get(urn)).filter(|_| !args.ignore_parent_edges);
        elements.extend(parent.map(|&parent| Element::Parent { child: node, parent }));
        let needs: BTreeSet<_> = resource.dependencies.iter().filter(|_| !args.ignore_dependency_edges).collect();
        elements.extend(needs.into_iter().filter_map(|urn| {
            Some(Element::Dependency {
                needed: *nodes.get(urn)?,
                user: node,
                properties: properties_using(resource, urn),
            })
        }));
        nodes.insert(&resource.urn, node);
    }
    elements
}

fn properties_using(resource: &ResourceState, dependency: &Urn) -> String {
    let using = resource.property_dependencies.iter().filter(|(_, urns)| urns.contains(dependency));
    using.map(|(property, _)| property.as_str()).collect::<Vec<_>>().join(", ")
}

fn dot(elements: &[Element<'_>], args: &Args) -> String {
    let parent_color = quoted(args.parent_edge_color.as_deref().unwrap_or("#AA6639"));
    let dependency_color = quoted(args.dependency_edge_color.as_deref().unwrap_or("#246C60"));
    let statements = elements.iter().map(|element| match element {
        Element::Node { node, label } => format!("Resource{node} [label={}];", quoted(label)),
        Element::Parent { child, parent } => format!("Resource{child} -> Resource{parent} [color={parent_color}];"),
        Element::Dependency { needed, user, properties } => {
            format!("Resource{needed} -> Resource{user} [color={dependency_color}, label={}];", quoted(properties))
        }
    });
    let body: String =
        args.dot_fragment.iter().cloned().chain(statements).map(|line| format!("    {line}\n")).collect();
    format!("strict digraph {{\n{body}}}")
}

/// Graphviz reads escapes and HTML entities in a label.
fn quoted(text: &str) -> String {
    let text = ui::text::escape(text).replace('\\', r"\\").replace('"', "\\\"");
    format!("\"{}\"", text.replace('\n', r"\n").replace('&', "&amp;"))
}

fn mermaid(elements: &[Element<'_>]) -> String {
    let statements = elements.iter().map(|element| match element {
        Element::Node { node, label } => format!("r{node}[\"{}\"]", mermaid_text(label)),
        Element::Parent { child, parent } => format!("r{child} -.-> r{parent}"),
        Element::Dependency { needed, user, properties } if properties.is_empty() => format!("r{needed} --> r{user}"),
        Element::Dependency { needed, user, properties } => {
            format!("r{needed} -->|\"{}\"| r{user}", mermaid_text(properties))
        }
    });
    statements.fold("flowchart LR".to_owned(), |graph, line| graph + "\n    " + &line)
}

/// Mermaid reads HTML, Markdown and directives in labels, so all but the plainest characters become entity codes.
fn mermaid_text(text: &str) -> String {
    let escape = |letter: char| match letter.is_alphanumeric() || " ,-".contains(letter) {
        true => letter.to_string(),
        false => format!("#{};", u32::from(letter)),
    };
    text.chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_text_in_either_language() {
        let name = "a\"]; \\N &lt;\n\u{1b}[2J";
        assert_eq!(quoted(name), r#""a\"]; \\N &amp;lt;\n\\u{1b}[2J""#);
        assert_eq!(mermaid_text(name), "a#34;#93;#59; #92;N #38;lt#59;#10;#27;#91;2J");
    }
}
