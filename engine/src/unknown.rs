//! Names that mean nothing, and the names that were probably meant.

use serde::Serialize;

const NAMES_LISTED: usize = 12;

/// A name that is not among the known ones.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("unknown {kind} `{name}`; {help}")]
pub struct Unknown {
    pub kind: &'static str,
    pub name: String,
    pub help: String,
}

impl Unknown {
    pub fn new<'a>(
        kind: &'static str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let known: Vec<_> = known.into_iter().collect();
        let help = match closest(name, known.iter().copied()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None if known.is_empty() => "none is declared".to_owned(),
            None => format!("expected one of {}", listed(&known)),
        };
        Self { kind, name: name.to_owned(), help }
    }
}

/// The position of `name` among `known`.
pub(crate) fn find<'a>(
    kind: &'static str,
    name: &str,
    known: impl Iterator<Item = &'a str> + Clone,
) -> Result<usize, Unknown> {
    known.clone().position(|each| each == name).ok_or_else(|| Unknown::new(kind, name, known))
}

/// The known name that `name` is most likely a slip for.
pub(crate) fn closest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let tolerance = name.chars().count().div_ceil(3).min(3);
    known
        // Edit distance is quadratic, and nobody mistypes a name this long.
        .filter(|each| each.len() < 100 && each.len().abs_diff(name.len()) <= 4 * tolerance)
        .map(|each| (strsim::osa_distance(&name, &each.to_lowercase()), each))
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, each)| each)
}

pub(crate) fn listed(names: &[&str]) -> String {
    let quoted: Vec<_> = names.iter().take(NAMES_LISTED).map(|name| format!("`{name}`")).collect();
    match names.len().saturating_sub(NAMES_LISTED) {
        0 => quoted.join(", "),
        more => format!("{} and {more} more", quoted.join(", ")),
    }
}
