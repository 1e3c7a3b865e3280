//! Matching a request's path against a URL template.

/// The resource provider that serves `path`: the one after its last `providers` key.
pub(super) fn provider_name(path: &str) -> Option<&str> {
    let segments: Vec<_> = path.split('/').filter(|segment| !segment.is_empty()).collect();
    segments.chunks_exact(2).rev().find(|pair| pair[0].eq_ignore_ascii_case("providers")).map(|pair| pair[1])
}

/// The text of each placeholder, if `path` fits `template`. A `raw` placeholder spans one segment or more.
pub(super) fn capture<'t, 'p>(template: &'t str, raw: &[String], path: &'p str) -> Option<Vec<(&'t str, &'p str)>> {
    let (template, path) = (template.trim_start_matches('/'), path.trim_start_matches('/'));
    if template.is_empty() || path.is_empty() {
        return (template.is_empty() && path.is_empty()).then(Vec::new);
    }
    let (expected, template_rest) = template.split_once('/').unwrap_or((template, ""));
    let Some(name) = expected.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) else {
        let (segment, path_rest) = path.split_once('/').unwrap_or((path, ""));
        return if segment.eq_ignore_ascii_case(expected) { capture(template_rest, raw, path_rest) } else { None };
    };
    let longest = if raw.iter().any(|placeholder| placeholder == name) { usize::MAX } else { 1 };
    let ends = path.match_indices('/').map(|(end, _)| end).chain([path.len()]);
    ends.take(longest).find_map(|end| {
        let mut captured = capture(template_rest, raw, &path[end..])?;
        captured.insert(0, (name, &path[..end]));
        Some(captured)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fixed_text_ignores_case_and_placeholders_keep_it() {
        let found = capture("/subscriptions/{s}/resourcegroups/{g}", &[], "/subscriptions/1/resourceGroups/Web/");
        assert_eq!(found, Some(vec![("s", "1"), ("g", "Web")]));
        assert_eq!(capture("/subscriptions/{s}", &[], "/subscriptions/1/resourceGroups/Web"), None);
        assert_eq!(capture("/subscriptions/{s}", &[], "/subscriptions/"), None);
    }

    #[test]
    fn a_raw_placeholder_spans_segments() {
        let found =
            capture("/{scope}/providers/A/x/{n}", &["scope".into()], "//groups/g/providers/B/y/1/providers/A/x/2");
        assert_eq!(found, Some(vec![("scope", "groups/g/providers/B/y/1"), ("n", "2")]));
    }

    #[test]
    fn a_resource_named_providers_is_not_a_key() {
        assert_eq!(provider_name("/subscriptions/1/resourceGroups/providers"), None);
        assert_eq!(provider_name("/subscriptions/1/providers/A/x/providers/providers/B/y"), Some("B"));
    }
}
