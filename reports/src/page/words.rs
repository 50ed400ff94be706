//! Numbers, durations and names as a reader wants them.

use askama::Template;
use handsel_engine::{Duration, Time};
use handsel_scenarios::shortened;
use unicode_width::UnicodeWidthStr;

/// The most characters of one name or sentence that come from a user.
const LONGEST_TEXT: usize = 400;

/// With commas between thousands.
pub fn count(number: u64) -> String {
    match number {
        ..1_000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1_000), number % 1_000),
    }
}

pub fn counted(number: u64, thing: &str) -> String {
    format!("{} {thing}{}", count(number), if number == 1 { "" } else { "s" })
}

/// Only none is 0%, and only all is 100%.
pub fn share(part: u64, whole: u64) -> String {
    match 100.0 * part as f64 / whole as f64 {
        _ if whole == 0 => "–".to_owned(),
        _ if part == 0 => "0%".to_owned(),
        _ if part == whole => "100%".to_owned(),
        ..0.1 => "<0.1%".to_owned(),
        99.9.. => ">99.9%".to_owned(),
        percent => format!("{percent:.1}%"),
    }
}

/// Rounded to its two largest units, as `1d4h`.
pub fn duration(length: Duration) -> String {
    const UNITS: [i64; 6] = [86_400_000_000, 3_600_000_000, 60_000_000, 1_000_000, 1_000, 1];
    let micros = length.as_micros();
    let grain = UNITS.windows(2).find(|pair| micros >= pair[0]).map_or(1, |pair| pair[1]);
    Duration::from_micros(micros.saturating_add(grain / 2) / grain * grain).to_string()
}

/// To the second.
pub fn time(time: Time) -> String {
    let whole = Time::from_micros(time.as_micros() - time.as_micros() % 1_000_000);
    whole.to_string().replace('T', " ").replace('Z', " UTC")
}

pub fn bounded(text: &str) -> String {
    shortened(text, LONGEST_TEXT)
}

/// In pixels. Text in a drawing has a font of fixed width, so it is measured by counting.
pub fn width(text: &str) -> usize {
    (text.width() * 73).div_ceil(10)
}

/// A sentence in which what stands between backticks is code.
#[derive(Template)]
#[template(
    ext = "html",
    source = "{% for piece in self.0.split('`') %}{% if loop.index.is_multiple_of(2) %}\
              <code>{{ piece }}</code>{% else %}{{ piece }}{% endif %}{% endfor %}"
)]
pub struct Prose(String);

impl Prose {
    pub fn new(text: impl AsRef<str>) -> Self {
        Self(bounded(text.as_ref()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_never_hides_an_exception() {
        assert_eq!(
            [share(1, 5_000), share(4_999, 5_000), share(1, 3)],
            ["<0.1%", ">99.9%", "33.3%"]
        );
        assert_eq!(count(1_002_003), "1,002,003");
        let rounded = |text: &str| duration(text.parse().unwrap());
        assert_eq!(["2d23h59m", "1h1m29s", "0s"].map(rounded), ["3d", "1h1m", "0s"]);
    }
}
