//! A compiled program.

use purlin_model::{PackageSpec, Segment, TypeToken, Value};
use purlin_project::document::Position;

use crate::functions::Function;
use crate::options::OptionName;
use crate::schema::Member;

/// The index of an item in [`Plan::items`].
pub(crate) type ItemId = usize;

/// A graph of items, with no cycle. It borrows its names from the program's document.
pub(crate) struct Plan<'a> {
    pub(crate) items: Vec<Item<'a>>,
    pub(crate) types: Vec<Type>,
    /// The stack's outputs, and the item that gives each its value.
    pub(crate) outputs: Vec<(&'a str, ItemId)>,
}

/// Something that has a value once the items that it needs have theirs.
pub(crate) struct Item<'a> {
    pub(crate) name: &'a str,
    pub(crate) position: Position,
    pub(crate) needs: Vec<ItemId>,
    pub(crate) work: Work<'a>,
}

pub(crate) enum Work<'a> {
    /// A variable or an output.
    Value(Expr<'a>),
    Resource(Box<Resource<'a>>),
    /// Each `fn::invoke` is an item of its own, so that calls overlap and expressions need not wait.
    Invoke(Box<Call<'a>>),
}

pub(crate) struct Resource<'a> {
    /// The name in the resource's URN.
    pub(crate) name: &'a str,
    /// The `id` of a resource that is only read.
    pub(crate) read: Option<Expr<'a>>,
    pub(crate) call: Call<'a>,
}

/// What a resource and a function call have in common.
pub(crate) struct Call<'a> {
    /// An index in [`Plan::types`].
    pub(crate) type_id: usize,
    pub(crate) arguments: Expr<'a>,
    pub(crate) options: Vec<(OptionName, Position, Expr<'a>)>,
}

/// A resource type or a function, in one version of its package.
pub(crate) struct Type {
    pub(crate) member: Member,
    /// Set if the program asks for a version or a download URL.
    pub(crate) package: Option<PackageSpec>,
}

impl Type {
    pub(crate) fn token(&self) -> TypeToken {
        self.member.token.clone()
    }
}

pub(crate) enum Expr<'a> {
    Literal(Value),
    Access(Box<Access<'a>>),
    /// Text with expressions in it.
    Template(Position, Vec<Expr<'a>>),
    List(Vec<Expr<'a>>),
    Object(Position, Vec<(Expr<'a>, Expr<'a>)>),
    Function(Position, Function, Box<Expr<'a>>),
}

/// A `${...}`.
pub(crate) struct Access<'a> {
    pub(crate) root: Root,
    pub(crate) path: Vec<Segment>,
    pub(crate) source: &'a str,
    /// Where the string that holds it starts.
    pub(crate) position: Position,
}

pub(crate) enum Root {
    Item(ItemId),
    /// A setting, or the `pulumi` variable.
    Constant(std::sync::Arc<Value>),
}

impl Expr<'_> {
    pub(crate) fn literal(&self) -> Option<&Value> {
        if let Self::Literal(value) = self { Some(value) } else { None }
    }

    /// The item whose value this is, unchanged.
    pub(crate) fn whole_item(&self) -> Option<ItemId> {
        match self {
            Self::Access(access) if access.path.is_empty() => match access.root {
                Root::Item(id) => Some(id),
                Root::Constant(_) => None,
            },
            _ => None,
        }
    }
}
