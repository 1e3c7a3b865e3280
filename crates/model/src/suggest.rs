//! Finding the name that a user probably meant.

/// The candidate that is a likely correction of `name`, if there is one.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let normalise = |text: &str| text.to_lowercase().replace(['_', '-'], "");
    let name = normalise(name);
    let tolerance = name.chars().count().div_ceil(3);
    let scored =
        candidates.into_iter().map(|candidate| (strsim::osa_distance(&name, &normalise(candidate)), candidate));
    scored.filter(|(distance, _)| *distance <= tolerance).min().map(|(_, candidate)| candidate)
}
