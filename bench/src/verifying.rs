//! Verifying many purchases in one protocol, beside stateright's search of the same states.

use std::time::{Duration, Instant};

use handsel::analysis::{Budget, Verification, verify};
use stateright::{Checker, Model, Property};

/// What a purchase's request requires of the one before, and a last line.
pub type Shape = (&'static str, &'static str, &'static str);

pub const INDEPENDENT: Shape = ("independent", "true", "");

pub const SHAPES: [Shape; 5] = [
    INDEPENDENT,
    ("each after the offer of the one before", "offer#", ""),
    ("each after the whole of the one before", "pay# and goods#", ""),
    ("independent, with a fair property", "true", "fair property p: AG (goods19 -> AF pay19)"),
    ("independent, with a fault 100 moves deep", "true", "property p: AG not complete"),
];

fn text(count: usize, (_, requires, last): Shape) -> String {
    let purchase = |n: usize| {
        let guard =
            n.checked_sub(1).map_or("true".into(), |it| requires.replace('#', &it.to_string()));
        format!(
            "commitment deliver{n}: merchant -> customer if pay{n} then goods{n}
             commitment settle{n}: customer -> merchant if goods{n} then pay{n}
             message request{n}: customer -> merchant {{ requires {guard} }}
             message offer{n}: merchant -> customer {{ requires request{n}; create deliver{n} }}
             message accept{n}: customer -> merchant {{ requires offer{n}; create settle{n} }}
             message pay{n}: customer -> merchant {{ requires accept{n} }}
             message goods{n}: merchant -> customer {{ requires accept{n} }}
             final pay{n} and goods{n}\n"
        )
    };
    let purchases: String = (0..count).map(purchase).collect();
    format!("protocol Wide {{\nroles customer, merchant\n{purchases}{last}\n}}")
}

/// From text to every check and count.
pub fn handsel(count: usize, shape: Shape) -> (Verification, Duration) {
    let (text, started) = (text(count, shape), Instant::now());
    let verified = verify(&text.parse().expect("it compiles"), Budget::default());
    (verified.expect("it is within the budget"), started.elapsed())
}

const PURCHASES: usize = 8;
const REQUEST: u8 = 1;
const OFFER: u8 = 2;
const ACCEPT: u8 = 4;
const PAY: u8 = 8;
const GOODS: u8 = 16;
const REQUIREMENTS: [(u8, u8); 5] =
    [(REQUEST, 0), (OFFER, REQUEST), (ACCEPT, OFFER), (PAY, ACCEPT), (GOODS, ACCEPT)];

/// A state is a byte of facts for each purchase. The commitments follow from them, and are left out.
struct Wide;

impl Model for Wide {
    type State = [u8; PURCHASES];
    type Action = (usize, u8);

    fn init_states(&self) -> Vec<Self::State> {
        vec![[0; PURCHASES]]
    }

    fn actions(&self, state: &Self::State, actions: &mut Vec<Self::Action>) {
        for (purchase, facts) in state.iter().enumerate() {
            let enabled = REQUIREMENTS
                .iter()
                .filter(|(own, needed)| facts & own == 0 && facts & needed == *needed);
            actions.extend(enabled.map(|(message, _)| (purchase, *message)));
        }
    }

    fn next_state(
        &self,
        state: &Self::State,
        (purchase, message): Self::Action,
    ) -> Option<Self::State> {
        let mut next = *state;
        next[purchase] |= message;
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::always("paid after accepting", |_, state: &Self::State| {
            state.iter().all(|facts| facts & PAY == 0 || facts & ACCEPT != 0)
        })]
    }
}

/// The states of eight purchases, on two threads, by whichever search is quicker.
pub fn stateright() -> (usize, Duration) {
    let searches: [fn() -> usize; 2] = [
        || Wide.checker().threads(2).spawn_bfs().join().unique_state_count(),
        || Wide.checker().threads(2).spawn_dfs().join().unique_state_count(),
    ];
    let timed = searches.map(|search| {
        let started = Instant::now();
        (search(), started.elapsed())
    });
    timed[0].min(timed[1])
}
