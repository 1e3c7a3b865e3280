//! Seeded property tests of the encodings and of the proposed new state.

use fastrand::Rng;

use super::propose::propose;
use super::{Field, Number, Style, Type, Value, msgpack};

const CASES: u64 = 2000;

fn any_type(rng: &mut Rng, depth: u8) -> Type {
    let inner = |rng: &mut Rng| any_type(rng, depth - 1);
    match rng.u8(..if depth == 0 { 3 } else { 9 }) {
        0 => Type::Bool,
        1 => Type::Number,
        2 => Type::String,
        3 => Type::Dynamic,
        4 => Type::List(Box::new(inner(rng))),
        5 => Type::Set(Box::new(inner(rng))),
        6 => Type::Map(Box::new(inner(rng))),
        7 => Type::Tuple((0..rng.u8(..3)).map(|_| inner(rng)).collect()),
        _ => Type::Object((0..rng.u8(..4)).map(|index| (format!("f{index}"), Field::plain(inner(rng)))).collect()),
    }
}

/// An object as a provider declares one. As in Terraform, a set inside a set's element computes nothing.
fn any_block(rng: &mut Rng, depth: u8, sets_above: u8) -> Type {
    let field = |index| {
        let block = |ty| Field { style: Style::Block, ..Field::plain(ty) };
        let field = match rng.u8(..if depth == 0 { 2 } else { 5 }) {
            0 | 1 => Field { computed: sets_above < 2 && rng.bool(), ..Field::plain(any_type(rng, 1)) },
            2 => block(Type::List(Box::new(any_block(rng, depth - 1, sets_above)))),
            3 => block(Type::Map(Box::new(any_block(rng, depth - 1, sets_above)))),
            _ => block(Type::Set(Box::new(any_block(rng, depth - 1, sets_above + 1)))),
        };
        (format!("f{index}"), field)
    };
    Type::Object((0..4).map(field).collect())
}

fn any_number(rng: &mut Rng) -> Number {
    match rng.u8(..4) {
        0 => rng.i64(-3..3).into(),
        1 => rng.i64(..).into(),
        2 => Number::parse(&rng.i128(..).to_string()).unwrap(),
        _ => Number::from_f64((rng.f64() - 0.5) * 10f64.powi(rng.i32(-20..15))).unwrap(),
    }
}

fn any_value(rng: &mut Rng, ty: &Type, holes: &[Value]) -> Value {
    if rng.u8(..8) == 0
        && let Some(hole) = rng.choice(holes)
    {
        return hole.clone();
    }
    let text = |rng: &mut Rng| (0..rng.u8(..6)).map(|_| rng.char(..)).collect::<String>();
    match ty {
        Type::Bool => Value::Bool(rng.bool()),
        Type::Number => Value::Number(any_number(rng)),
        Type::String => Value::String(text(rng)),
        Type::Dynamic => {
            let ty = Type::List(Box::new(any_type(rng, 0)));
            let value = any_value(rng, &ty, &[]);
            Value::Dynamic(Box::new((ty, value)))
        }
        Type::List(element) | Type::Set(element) => {
            ty.collect((0..rng.u8(..4)).map(|_| any_value(rng, element, holes)).collect())
        }
        Type::Map(element) => {
            Value::Map((0..rng.u8(..4)).map(|_| (text(rng), any_value(rng, element, holes))).collect())
        }
        Type::Tuple(types) => Value::List(types.iter().map(|each| any_value(rng, each, holes)).collect()),
        Type::Object(fields) => {
            Value::Map(fields.iter().map(|(name, field)| (name.clone(), any_value(rng, &field.ty, holes))).collect())
        }
    }
}

/// A configuration that could have produced `state`: the same, with no computed field set.
fn configuration(ty: &Type, state: &Value) -> Value {
    match (ty, state) {
        (Type::Object(fields), _) => {
            let field = |(name, field): (&String, &Field)| match field.style {
                _ if field.computed => (name.clone(), Value::Null),
                Style::Attribute => (name.clone(), state.get(name).clone()),
                _ => (name.clone(), configuration(&field.ty, state.get(name))),
            };
            Value::Map(fields.iter().map(field).collect())
        }
        (Type::Map(element), Value::Map(entries)) => {
            Value::Map(entries.iter().map(|(key, each)| (key.clone(), configuration(element, each))).collect())
        }
        _ => Value::List(state.elements().iter().map(|each| configuration(ty.element().unwrap(), each)).collect()),
    }
}

fn cases(count: u64) -> impl Iterator<Item = (u64, Rng)> {
    (0..count).map(|seed| (seed, Rng::with_seed(seed)))
}

#[test]
fn msgpack_round_trips() {
    for (seed, mut rng) in cases(CASES) {
        let ty = any_type(&mut rng, 4);
        let value = any_value(&mut rng, &ty, &[Value::Null, Value::Unknown]);
        assert_eq!(msgpack::decode(&msgpack::encode(&value, &ty).unwrap(), &ty), Some(value), "seed {seed}");
    }
}

#[test]
fn saved_state_round_trips() {
    for (seed, mut rng) in cases(CASES) {
        let ty = any_type(&mut rng, 4);
        let value = any_value(&mut rng, &ty, &[Value::Null]);
        let saved = serde_json::from_str(&value.to_json().to_string()).unwrap();
        assert_eq!(Value::from_json(&saved, &ty), Some(value), "seed {seed}");
        assert_eq!(Type::from_json(&ty.to_json()), Some(ty), "seed {seed}");
    }
}

#[test]
fn damaged_msgpack_is_refused_or_has_the_type() {
    for (seed, mut rng) in cases(CASES) {
        let ty = any_type(&mut rng, 4);
        let mut bytes = msgpack::encode(&any_value(&mut rng, &ty, &[]), &ty).unwrap();
        assert_eq!(msgpack::decode(&bytes[..bytes.len() - 1], &ty), None, "seed {seed}");
        let index = rng.usize(..bytes.len());
        bytes[index] = rng.u8(..);
        if let Some(value) = msgpack::decode(&bytes, &ty) {
            assert!(msgpack::encode(&value, &ty).is_some(), "seed {seed}");
        }
    }
}

#[test]
fn an_unchanged_configuration_proposes_the_prior_state() {
    for (seed, mut rng) in cases(CASES / 4) {
        let ty = any_block(&mut rng, 3, 0);
        let prior = any_value(&mut rng, &ty, &[]);
        assert_eq!(propose(&ty, &prior, &configuration(&ty, &prior)), prior, "seed {seed}");
    }
}

#[test]
fn a_proposal_keeps_all_that_is_configured() {
    for (seed, mut rng) in cases(CASES / 4) {
        let ty = any_block(&mut rng, 3, 0);
        let (prior, config) = (any_value(&mut rng, &ty, &[]), any_value(&mut rng, &ty, &[]));
        assert_eq!(propose(&ty, &prior, &config), config, "seed {seed}");
    }
}

#[test]
fn a_null_list_of_blocks_arrives_empty() {
    let blocks = Field { style: Style::Block, ..Field::plain(Type::List(Box::new(Type::Object([].into())))) };
    let ty = Type::Object([("rule".into(), blocks)].into());
    let bytes = msgpack::encode(&[("rule", Value::Null)].into(), &ty).unwrap();
    assert_eq!(msgpack::decode(&bytes, &ty), Some([("rule", Value::List(vec![]))].into()));
}
