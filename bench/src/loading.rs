//! Large protocols, timed from their text to their first advice.

use std::fmt::Write;
use std::time::{Duration, Instant};

use handsel::Protocol;
use handsel::engine::{Enactment, Graph, RoleId, Time};

const MESSAGES: usize = 100;
const OUTCOMES: usize = 20;

/// The earlier message that each one requires, if any.
pub type Shape = fn(usize) -> Option<usize>;

pub const SHAPES: [(&str, Shape); 4] = [
    ("independent messages", |_| None),
    ("one chain", |message| message.checked_sub(1)),
    ("twenty chains of five", |message| (message % 5 > 0).then(|| message - 1)),
    ("a binary tree", |message| message.checked_sub(1).map(|earlier| earlier / 2)),
];

/// 100 messages, 20 commitments, and 20 ranked outcomes over three messages each.
pub fn text(shape: Shape) -> String {
    let mut text = String::from("protocol Large {\n  roles a, b\n");
    for message in 0..MESSAGES {
        let (from, to) = if message % 2 == 0 { ("a", "b") } else { ("b", "a") };
        let mut body: Vec<_> =
            shape(message).iter().map(|earlier| format!("requires m{earlier}")).collect();
        if message % 5 == 0 {
            let (antecedent, consequent) = (message + 1, message + 2);
            let _ = writeln!(
                text,
                "  commitment c{message}: {from} -> {to} if m{antecedent} then m{consequent}"
            );
            body.push(format!("create c{message}"));
        }
        let _ = writeln!(text, "  message m{message}: {from} -> {to} {{ {} }}", body.join("; "));
    }
    for outcome in 0..OUTCOMES {
        let [first, second, third] = [0, 2, 4].map(|offset| outcome * 5 + offset);
        let _ =
            writeln!(text, "  outcome o{outcome}: m{first} before m{second} and never m{third}");
    }
    let ranked: Vec<_> = (0..OUTCOMES).map(|outcome| format!("o{outcome}")).collect();
    text + &format!("  prefer {}\n}}\n", ranked.join(" > "))
}

pub fn first_advice(text: &str) -> Duration {
    let started = Instant::now();
    let graph = Graph::new(text.parse::<Protocol>().expect("it compiles"));
    let advice = Enactment::begin(&graph, Time::EPOCH).advise(&graph, RoleId::new(0));
    let elapsed = started.elapsed();
    assert!(!advice.live.is_empty() && !advice.enabled.is_empty());
    elapsed
}
