//! Numbers with a decimal point or comma, grouped digits and a currency sign.

use handsel_engine::Decimal;

use super::convention::Convention;
use crate::options::{DecimalMark, Options};

const SIGNS: [char; 5] = ['€', '$', '£', '¥', '₹'];
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

pub(crate) struct Numbers {
    pub mark: Convention,
    /// Whether `1.234` is taken to have a decimal point, where no other cell shows the mark.
    pub presumes_point: bool,
}

impl Numbers {
    pub fn new(options: &Options) -> Self {
        let question = "could have a decimal point or a decimal comma; say which with --decimal";
        let given = options.decimal_mark.map(|mark| usize::from(mark == DecimalMark::Comma));
        Self { mark: Convention::new(given, question), presumes_point: true }
    }

    pub fn read(&mut self, text: &str, row: u32) -> Option<Decimal> {
        let readings = [('.', ','), (',', '.')].map(|marks| number(text, marks));
        self.mark.pick(readings, (text, row), self.presumes_point && !text.contains(','))
    }
}

fn number(text: &str, (mark, grouper): (char, char)) -> Option<Decimal> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    match text.rsplit_once('.').filter(|_| mark != '.') {
        None if is_plain => return Decimal::from_str_exact(text).ok(),
        Some((_, last)) if is_plain && last.len() != 3 => return None,
        _ => {}
    }
    let bare =
        |text| str::trim_matches(text, |it| SIGNS.contains(&it) || SPACERS[..3].contains(&it));
    let (sign, text) = match bare(text).strip_prefix(['-', '−']) {
        Some(rest) => ("-", bare(rest)),
        None => ("", bare(text).trim_start_matches('+')),
    };
    let (digits, exponent) = text.split_at(text.find(['e', 'E']).unwrap_or(text.len()));
    let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
    let groups = whole.split(|it| it == grouper || SPACERS.contains(&it));
    let mut rest = groups.clone();
    let first = rest.next()?;
    // In India the groups before the last have two digits.
    let is_grouped = rest.next_back().is_none_or(|last| {
        last.len() == 3
            && rest.all(|group| matches!(group.len(), 2 | 3))
            && matches!(first.len(), 1..=3)
            && !first.starts_with('0')
    });
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    if !is_grouped
        || !groups.clone().chain([fraction]).all(is_digits)
        || digits.len() == usize::from(digits.starts_with(mark))
    {
        return None;
    }
    let point = if fraction.is_empty() { "" } else { "." };
    let plain = format!("{sign}0{}{point}{fraction}{exponent}", String::from_iter(groups));
    if exponent.is_empty() {
        Decimal::from_str_exact(&plain)
    } else {
        Decimal::from_scientific(&plain)
    }
    .ok()
}
