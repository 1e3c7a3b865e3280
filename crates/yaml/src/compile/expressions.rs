//! Compiling values: strings with `${...}`, lists, maps and `fn::` calls.

use purlin_model::{Diagnostic, Result, Segment, TypeToken, Value, nearest};
use purlin_project::document::{Entry, Kind, Node, Position, Typed};

use super::Compiler;
use crate::evaluate::Scope;
use crate::functions::FUNCTIONS;
use crate::interpolation::{self, Piece};
use crate::plan::{Access, Call, Expr, ItemId, Resource, Root, Work};
use crate::schema::Role;

const PREFIX: &str = "fn::";
const INVOKE: &str = "fn::invoke";
const STACK_REFERENCE: &str = "fn::stackReference";
const ESCAPE: &str = "write `$${` for a `${` that is just text";

impl<'a> Compiler<'a> {
    /// What refers to no variable or resource is evaluated at once, so its mistakes are found before anything runs.
    pub(super) fn expression(&mut self, node: &'a Node) -> Result<Expr<'a>> {
        let needs = self.needs.len();
        let expr = match &node.kind {
            Kind::Null => Expr::Literal(Value::Null),
            Kind::Scalar(scalar) => match scalar.typed() {
                Typed::Bool(flag) => Expr::Literal(flag.into()),
                Typed::Number(number) => Expr::Literal(number.into()),
                Typed::Text(text) => self.string(text, node.position)?,
            },
            Kind::List(items) => Expr::List(items.iter().map(|item| self.expression(item)).collect::<Result<_>>()?),
            Kind::Map(entries) => self.map(entries, node.position)?,
        };
        if self.needs.len() > needs || expr.literal().is_some() {
            return Ok(expr);
        }
        Scope { program: self.program, registrar: None, items: &[] }.evaluate(&expr).map(Expr::Literal)
    }

    pub(super) fn optional(&mut self, node: Option<&'a Node>) -> Result<Expr<'a>> {
        node.map_or(Ok(Expr::Literal(Value::Null)), |node| self.expression(node))
    }

    fn string(&mut self, text: &'a str, position: Position) -> Result<Expr<'a>> {
        let pieces = interpolation::parse(text).map_err(|malformed| {
            self.document.error(self.document.find(position, malformed.source), malformed.problem).with_help(ESCAPE)
        })?;
        let mut parts = Vec::with_capacity(pieces.len());
        for piece in pieces {
            parts.push(match piece {
                Piece::Text(text) => Expr::Literal(text.into()),
                Piece::Access { root, path, source } => {
                    let root = self
                        .root(&root)
                        .map_err(|error| error.at(self.document.locate(self.document.find(position, source))))?;
                    self.access(Access { root, path, source, position })
                }
            });
        }
        Ok(if parts.len() > 1 {
            Expr::Template(position, parts)
        } else {
            parts.pop().unwrap_or(Expr::Literal("".into()))
        })
    }

    fn root(&self, name: &str) -> Result<Root> {
        let item = self.names.get(name).map(|id| Root::Item(*id));
        item.or_else(|| self.constants.get(name).cloned().map(Root::Constant)).ok_or_else(|| {
            let known = self.names.keys().copied().chain(self.constants.keys().map(String::as_str));
            // A name in capitals is more likely a shell's variable than a slip.
            let similar = nearest(name, known).filter(|_| name.contains(char::is_lowercase));
            let help = similar.map_or(ESCAPE.to_owned(), |name| format!("did you mean `{name}`?"));
            Diagnostic::error(format!("there is no resource, variable or setting named `{name}`")).with_help(help)
        })
    }

    fn access(&mut self, access: Access<'a>) -> Expr<'a> {
        if let Root::Item(id) = access.root {
            self.needs.push(id);
            self.types.note_use(id, &access);
        }
        Expr::Access(Box::new(access))
    }

    /// The value of an item, or of something inside it, for which the program has no `${...}`.
    pub(super) fn item(&mut self, id: ItemId, path: Vec<Segment>, source: &'a str, position: Position) -> Expr<'a> {
        self.access(Access { root: Root::Item(id), path, source, position })
    }

    fn map(&mut self, entries: &'a [Entry], position: Position) -> Result<Expr<'a>> {
        let is_call =
            |entry: &&Entry| entry.key.get(..PREFIX.len()).is_some_and(|start| start.eq_ignore_ascii_case(PREFIX));
        match entries.iter().find(is_call) {
            Some(call) if entries.len() == 1 => return self.function(call),
            // Other spellings are left alone: a CloudFormation template held in a program has `Fn::` keys of its own.
            Some(call) if call.key.starts_with(PREFIX) => {
                return Err(self
                    .document
                    .error(call.position, format!("`{}` must be the only key of its map", call.key))
                    .with_help("indent the function's arguments under it"));
            }
            _ => {}
        }
        self.object(entries, position)
    }

    fn object(&mut self, entries: &'a [Entry], position: Position) -> Result<Expr<'a>> {
        let fields =
            entries.iter().map(|entry| Ok((self.string(&entry.key, entry.position)?, self.expression(&entry.value)?)));
        Ok(Expr::Object(position, fields.collect::<Result<_>>()?))
    }

    fn function(&mut self, call: &'a Entry) -> Result<Expr<'a>> {
        let is = |name: &str| call.key.eq_ignore_ascii_case(name);
        if let Some((_, function)) = FUNCTIONS.iter().find(|(name, _)| is(name)) {
            return Ok(Expr::Function(call.position, *function, Box::new(self.expression(&call.value)?)));
        }
        match &call.key[PREFIX.len()..] {
            _ if is(INVOKE) => self.invoke(call),
            _ if is(STACK_REFERENCE) => self.stack_output(call),
            token if token.contains(':') => {
                let id = self.call_item(call, token, call.position, Some(&call.value), None)?;
                Ok(self.item(id, Vec::new(), &call.key, call.position))
            }
            _ if !call.key.starts_with(PREFIX) => self.object(std::slice::from_ref(call), call.position),
            _ => {
                let names = FUNCTIONS.iter().map(|(name, _)| *name).chain([INVOKE]);
                let help = nearest(&call.key[PREFIX.len()..], names.map(|name| &name[PREFIX.len()..]));
                let mut error = self.document.error(call.position, format!("there is no function `{}`", call.key));
                error.help = help.map(|name| format!("did you mean `{PREFIX}{name}`?"));
                Err(error)
            }
        }
    }

    fn invoke(&mut self, call: &'a Entry) -> Result<Expr<'a>> {
        let (document, node) = (self.document, &call.value);
        document.expect_keys(node, "`fn::invoke`", &["function", "arguments", "options", "return"])?;
        let function =
            node.get("function").ok_or_else(|| document.error(call.position, "`fn::invoke` has no `function`"))?;
        let token = document.text(function, "`function`")?;
        let id = self.call_item(call, token, function.position, node.get("arguments"), node.get("options"))?;
        let Some(field) = node.get("return") else { return Ok(self.item(id, Vec::new(), &call.key, call.position)) };
        let name = document.text(field, "`return`")?;
        Ok(self.item(id, vec![Segment::Key(name.to_owned())], name, field.position))
    }

    fn call_item(
        &mut self,
        entry: &'a Entry,
        token: &'a str,
        at: Position,
        arguments: Option<&'a Node>,
        options: Option<&'a Node>,
    ) -> Result<ItemId> {
        let outer = std::mem::take(&mut self.needs);
        let call = self.call(Role::Function, token, at, arguments, options);
        let id = call.map(|call| self.add(token, entry.position, Work::Invoke(Box::new(call))));
        self.needs = outer;
        id
    }

    /// `fn::stackReference: [stack, output]`, the older way to read another stack.
    fn stack_output(&mut self, call: &'a Entry) -> Result<Expr<'a>> {
        let texts = call.value.items().and_then(|items| items.iter().map(Node::text).collect::<Option<Vec<_>>>());
        let Some(&[stack, output]) = texts.filter(|texts| !texts.concat().contains("${")).as_deref() else {
            return Err(self
                .document
                .error(
                    call.position,
                    "`fn::stackReference` takes the names of a stack and an output, with no expressions",
                )
                .with_help("declare a resource of type `pulumi:pulumi:StackReference`, and use its `outputs`"));
        };
        let is_reader = |work: &Work| matches!(work, Work::Resource(resource) if resource.name == stack);
        let id = match self.items.iter().position(|item| item.name == STACK_REFERENCE && is_reader(&item.work)) {
            Some(id) => id,
            None => {
                let type_id = self.types.intern(Role::Resource, TypeToken::STACK_REFERENCE, call.position, &[])?;
                let arguments = Expr::Literal(Value::object([("name", stack.into())]));
                let call_of_reader = Call { type_id, arguments, options: Vec::new() };
                let reader = Resource { name: stack, read: Some(Expr::Literal(stack.into())), call: call_of_reader };
                let outer = std::mem::take(&mut self.needs);
                let id = self.add(STACK_REFERENCE, call.position, Work::Resource(Box::new(reader)));
                self.needs = outer;
                id
            }
        };
        Ok(self.item(id, ["outputs", output].map(|key| Segment::Key(key.to_owned())).into(), output, call.position))
    }
}
