//! `ignoreChanges`: putting old values back into new inputs.

use std::collections::BTreeSet;

use purlin_model::{Properties, PropertyPath, Segment, Value};

/// Gives `new` the values of `old` at each path. Returns the paths that lead through something added or removed, where
/// there is nothing to put a value into or to take it from.
pub(crate) fn restore<'a>(paths: &'a [PropertyPath], old: &Properties, new: &mut Properties) -> Vec<&'a PropertyPath> {
    paths.iter().filter(|path| !restore_fields(path.segments(), old, new, false)).collect()
}

fn restore_fields(path: &[Segment], old: &Properties, new: &mut Properties, secret: bool) -> bool {
    let Some((first, rest)) = path.split_first() else { return true };
    let keys: BTreeSet<String> = match first {
        Segment::Key(key) => [key.clone()].into(),
        Segment::Wildcard => old.keys().chain(new.keys()).cloned().collect(),
        Segment::Index(_) => return false,
    };
    let mut reached = true;
    for key in keys {
        match (old.get(&key), new.get_mut(&key)) {
            (Some(old), Some(new)) => reached &= restore_value(rest, old, new, secret),
            (Some(old), None) if rest.is_empty() => _ = new.insert(key, old.clone().secret_if(secret)),
            (None, Some(_)) if rest.is_empty() => _ = new.remove(&key),
            (None, None) => {}
            (Some(_), None) | (None, Some(_)) => reached = false,
        }
    }
    reached
}

fn restore_value(path: &[Segment], old: &Value, new: &mut Value, secret: bool) -> bool {
    let Some((first, rest)) = path.split_first() else {
        *new = old.clone().secret_if(secret || new.is_secret());
        return true;
    };
    let secret = (secret || old.is_secret()) && !new.is_secret();
    match (old.unmarked(), new.unmarked_mut(), first) {
        (Value::Object(old), Value::Object(new), _) => restore_fields(path, old, new, secret),
        (Value::Array(old), Value::Array(new), Segment::Index(index)) => match (old.get(*index), new.get_mut(*index)) {
            (Some(old), Some(new)) => restore_value(rest, old, new, secret),
            (old, new) => old.is_none() && new.is_none(),
        },
        (Value::Array(old), Value::Array(new), Segment::Wildcard) => {
            let same_length = old.len() == new.len();
            old.iter().zip(new).fold(same_length, |reached, (old, new)| restore_value(rest, old, new, secret) & reached)
        }
        (_, new, _) => new.is_unknown(),
    }
}

#[cfg(test)]
mod tests {
    use purlin_model::json::properties;
    use serde_json::json;

    use super::*;

    fn restored(path: &str, old: serde_json::Value, new: serde_json::Value) -> (Properties, usize) {
        let (paths, mut new) = ([path.parse().unwrap()], properties(new));
        let unreached = restore(&paths, &properties(old), &mut new).len();
        (new, unreached)
    }

    #[test]
    fn a_leaf_is_restored_whether_changed_added_or_removed() {
        let old = json!({"tags": {"changed": 1, "removed": 1}});
        let new = json!({"tags": {"changed": 2, "added": 2}, "size": 2});
        let expected = json!({"tags": {"changed": 1, "removed": 1}, "size": 2});
        assert_eq!(restored("tags.*", old, new), (properties(expected), 0));
    }

    #[test]
    fn a_wildcard_reaches_the_elements_that_both_lists_have() {
        let new = json!({"pools": [{"count": 5, "size": "b"}, {"count": 7}]});
        let expected = json!({"pools": [{"count": 3, "size": "b"}, {"count": 7}]});
        assert_eq!(restored("pools[*].count", json!({"pools": [{"count": 3}]}), new), (properties(expected), 1));
    }

    #[test]
    fn a_value_out_of_a_secret_stays_secret() {
        let old = Properties::from([("login".into(), Value::object([("key", "old".into())]).secret())]);
        let mut new = properties(json!({"login": {"key": "new"}}));
        restore(&["login.key".parse().unwrap()], &old, &mut new);
        assert_eq!(new["login"], Value::object([("key", Value::from("old").secret())]));
    }
}
