//! Reading and writing JSON by dotted paths.

use serde_json::{Map, Value};

pub(super) trait Json {
    /// Null if there is nothing at the path.
    fn at(&self, path: &str) -> &Value;
    /// Empty if there is no string at the path.
    fn text(&self, path: &str) -> &str;
    fn items(&self, path: &str) -> &[Value];
    fn items_mut(&mut self, path: &str) -> &mut [Value];
    /// Makes the objects on the way.
    fn set(&mut self, path: &str, value: impl Into<Value>);
    /// Adds what is missing at the path, at any depth, and overwrites nothing.
    fn fill(&mut self, path: &str, defaults: impl Into<Value>);
    /// Removes and returns what is at the path.
    fn cut(&mut self, path: &str) -> Value;
    /// Applies a JSON merge patch, in which null removes a key.
    fn merge(&mut self, patch: Value);
}

impl Json for Value {
    fn at(&self, path: &str) -> &Value {
        path.split('.').fold(self, |value, key| &value[key])
    }

    fn text(&self, path: &str) -> &str {
        self.at(path).as_str().unwrap_or_default()
    }

    fn items(&self, path: &str) -> &[Value] {
        self.at(path).as_array().map_or(&[], Vec::as_slice)
    }

    fn items_mut(&mut self, path: &str) -> &mut [Value] {
        existing(self, path).and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
    }

    fn set(&mut self, path: &str, value: impl Into<Value>) {
        *path.split('.').fold(self, slot) = value.into();
    }

    fn fill(&mut self, path: &str, defaults: impl Into<Value>) {
        fill(path.split('.').fold(self, slot), defaults.into());
    }

    fn cut(&mut self, path: &str) -> Value {
        let (holder, key) = match path.rsplit_once('.') {
            Some((parent, key)) => (existing(self, parent), key),
            None => (Some(self), path),
        };
        holder.and_then(Value::as_object_mut).and_then(|object| object.shift_remove(key)).unwrap_or_default()
    }

    fn merge(&mut self, patch: Value) {
        let Value::Object(changes) = patch else { return *self = patch };
        if !self.is_object() {
            *self = Map::new().into();
        }
        for (key, change) in changes {
            match self.as_object_mut() {
                Some(object) if change.is_null() => drop(object.shift_remove(&key)),
                _ => slot(self, &key).merge(change),
            }
        }
    }
}

fn existing<'a>(value: &'a mut Value, path: &str) -> Option<&'a mut Value> {
    path.split('.').try_fold(value, |value, key| value.get_mut(key))
}

fn slot<'a>(value: &'a mut Value, key: &str) -> &'a mut Value {
    if !value.is_object() {
        *value = Map::new().into();
    }
    &mut value[key]
}

fn fill(value: &mut Value, defaults: Value) {
    match defaults {
        Value::Object(defaults) if value.is_object() => {
            defaults.into_iter().for_each(|(key, default)| fill(slot(value, &key), default));
        }
        defaults if value.is_null() || *value == "" => *value = defaults,
        _ => {}
    }
}
