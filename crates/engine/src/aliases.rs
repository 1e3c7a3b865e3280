//! The URNs that a resource may have had before.

use std::collections::HashSet;

use purlin_model::{Alias, AliasParent, Urn};

/// The qualified types of the old state's resources and of their ancestors.
///
/// Generated SDKs give a resource up to a hundred type aliases, and children multiply them. An alias of any other type
/// can match neither the resource nor a descendant, so it is dropped at once.
pub(crate) struct KnownTypes(HashSet<String>);

impl<'a> FromIterator<&'a Urn> for KnownTypes {
    fn from_iter<I: IntoIterator<Item = &'a Urn>>(urns: I) -> Self {
        let types: HashSet<_> = urns.into_iter().map(Urn::qualified_type).collect();
        let ancestors = types.iter().flat_map(|own| own.match_indices('$').map(|(end, _)| &own[..end]));
        Self(types.iter().copied().chain(ancestors).map(str::to_owned).collect())
    }
}

/// A resource's parent, with the URNs that it may have had.
#[derive(Clone, Copy)]
pub(crate) struct Parent<'a> {
    pub urn: &'a Urn,
    pub aliases: &'a [Urn],
}

/// A resource's own aliases, then those that follow from its parent's.
pub(crate) fn resolve(urn: &Urn, own: &[Alias], parent: Option<Parent<'_>>, known: &KnownTypes) -> Vec<Urn> {
    let own: Vec<_> = own.iter().map(|alias| spell_out(alias, urn, parent.map(|parent| parent.urn))).collect();
    let inherited = parent.iter().flat_map(|parent| {
        let names = || std::iter::once(urn).chain(&own);
        parent.aliases.iter().flat_map(move |earlier| names().map(move |child| inherit(child, parent.urn, earlier)))
    });
    let mut seen = HashSet::new();
    let all = own.iter().cloned().chain(inherited);
    // Resources name their provider by its URN, so that has to stay a provider's.
    let could_match = |alias: &Urn| {
        known.0.contains(alias.qualified_type())
            && alias.provided_package().is_some() == urn.provided_package().is_some()
    };
    all.filter(|alias| alias != urn && could_match(alias) && seen.insert(alias.clone())).collect()
}

fn spell_out(alias: &Alias, urn: &Urn, parent: Option<&Urn>) -> Urn {
    let spec = match alias {
        Alias::Urn(earlier) => return earlier.clone(),
        Alias::Spec(spec) => spec,
    };
    let parent = match &spec.parent {
        AliasParent::Same => parent,
        AliasParent::None => None,
        AliasParent::Urn(earlier) => Some(earlier),
    };
    Urn::new(
        spec.stack.as_deref().unwrap_or(urn.stack()),
        spec.project.as_deref().unwrap_or(urn.project()),
        parent,
        &spec.token.clone().unwrap_or_else(|| urn.token()),
        spec.name.as_deref().unwrap_or(urn.name()),
    )
}

/// A child that is named after its parent was named after the parent's earlier name.
fn inherit(child: &Urn, parent: &Urn, earlier: &Urn) -> Urn {
    let renamed = child.name().strip_prefix(parent.name()).map(|rest| format!("{}{rest}", earlier.name()));
    Urn::new(
        earlier.stack(),
        earlier.project(),
        Some(earlier),
        &child.token(),
        renamed.as_deref().unwrap_or(child.name()),
    )
}
