//! Amounts of resources, which have many spellings.

use serde_json::Value as Json;

/// The fields whose values are maps of quantities.
pub(super) const HOLDERS: [&str; 4] = ["capacity", "hard", "limits", "requests"];

pub(super) fn same(one: &Json, other: &Json) -> bool {
    amount(one).zip(amount(other)).is_some_and(|(one, other)| (one - other).abs() <= one.abs() * 1e-12)
}

fn amount(quantity: &Json) -> Option<f64> {
    let Some(text) = quantity.as_str() else { return quantity.as_f64() };
    let digits = text.trim_end_matches(char::is_alphabetic);
    let place = |units: &[&str]| (0..).zip(units).find(|(_, unit)| **unit == &text[digits.len()..]).map(|it| it.0);
    let decimal = place(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]).map(|place| 1000_f64.powi(place - 3));
    let binary = place(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]).map(|place| 1024_f64.powi(place + 1));
    Some(digits.parse::<f64>().ok()? * decimal.or(binary)?)
}
