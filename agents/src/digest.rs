//! A fingerprint of what was done in an enactment, the same on every platform and at any time.

use handsel_engine::{Event, Move, Time, Value};
use handsel_policies::Dice;

/// Times count from `began`, so that a later run of the same seed agrees.
#[inline]
pub(crate) fn of_move(step: Move<'_>, began: Time) -> u64 {
    let (event, fields) = step.parts();
    let code = match event {
        Event::Message(message) => message.index() << 2,
        Event::Timeout(timeout) => {
            timeout.commitment.index() << 2 | [2, 3, 1][timeout.lapse as usize]
        }
    };
    fields
        .iter()
        .flatten()
        .fold(Dice::new(code as u64), |dice, value| mix(dice, value, began))
        .bits()
}

#[cfg(feature = "sqlite")]
pub(crate) fn of_text(text: &str) -> u64 {
    mix_bytes(Dice::new(0), text.as_bytes()).bits()
}

/// Takes in the next move.
#[inline]
pub(crate) fn chain(digest: u64, fingerprint: u64) -> u64 {
    (digest.rotate_left(23) ^ fingerprint).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

#[inline]
pub(crate) fn mix(dice: Dice, value: &Value, began: Time) -> Dice {
    match value {
        Value::Text(text) => mix_bytes(dice, text.as_bytes()),
        Value::Int(int) => dice.with(int.cast_unsigned()),
        Value::Money(money) => {
            let bits = money.mantissa().cast_unsigned() ^ u128::from(money.scale()) << 96;
            dice.with(bits as u64).with((bits >> 64) as u64)
        }
        Value::Bool(flag) => dice.with((*flag).into()),
        Value::Time(time) => dice.with((*time - began).as_micros().cast_unsigned()),
        Value::Duration(duration) => dice.with(duration.as_micros().cast_unsigned()),
        Value::Json(json) => mix_bytes(dice, json.to_string().as_bytes()),
    }
}

#[inline]
fn mix_bytes(dice: Dice, bytes: &[u8]) -> Dice {
    let (words, rest) = bytes.as_chunks::<8>();
    let dice = words.iter().fold(dice, |dice, word| dice.with(u64::from_le_bytes(*word)));
    dice.with(rest.iter().fold(1, |word, byte| word << 8 | u64::from(*byte)))
}
