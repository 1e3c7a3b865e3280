//! Finding items that need each other.

use purlin_model::Result;
use purlin_project::Document;

use crate::plan::{Item, ItemId};

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    NotYet,
    OnPath,
    Finished,
}

/// Fails with the first cycle. It keeps its own stack, since a chain of items may be thousands long.
pub(super) fn check(items: &[Item], document: &Document) -> Result<()> {
    let mut visits = vec![Visit::NotYet; items.len()];
    let mut path: Vec<(ItemId, std::slice::Iter<ItemId>)> = Vec::new();
    let mut roots = 0..items.len();
    loop {
        let next = match path.last_mut() {
            Some((_, needs)) => needs.next().copied(),
            None => roots.next(),
        };
        match next.map(|id| (id, visits[id])) {
            Some((id, Visit::NotYet)) => {
                visits[id] = Visit::OnPath;
                path.push((id, items[id].needs.iter()));
            }
            Some((id, Visit::OnPath)) => {
                let cycle = path.iter().map(|(step, _)| *step).skip_while(|step| *step != id).chain([id]);
                let names: Vec<&str> = cycle.map(|step| items[step].name).collect();
                let message = format!("`{}` depends on itself", items[id].name);
                return Err(document.error(items[id].position, message).with_detail(names.join(" -> ")));
            }
            Some((_, Visit::Finished)) => {}
            None => match path.pop() {
                Some((id, _)) => visits[id] = Visit::Finished,
                None => return Ok(()),
            },
        }
    }
}
