//! Remembering what a policy does in a state, where that depends on nothing else.

use handsel_engine::{NodeKey, RoleId, Routine};

/// The cache has this many places, and a state goes to the one that its key names.
const PLACES: usize = 4_096;

pub(crate) struct Habit {
    pub role: RoleId,
    pub routine: Routine,
    pub fingerprint: u64,
}

/// The moves that one agent's policy has led to.
#[derive(Default)]
pub(crate) struct Habits(Vec<Option<Box<Habit>>>);

impl Habits {
    #[inline]
    pub fn recall(&self, node: NodeKey, role: RoleId) -> Option<&Habit> {
        let habit = self.0.get(place(node, role))?.as_deref();
        habit.filter(|habit| (habit.routine.node(), habit.role) == (node, role))
    }

    pub fn learn(&mut self, habit: Habit) {
        let place = place(habit.routine.node(), habit.role);
        if self.0.len() <= place {
            self.0.resize_with(place + 1, || None);
        }
        self.0[place] = Some(Box::new(habit));
    }
}

#[inline]
fn place(node: NodeKey, role: RoleId) -> usize {
    (node.index() * 3 + role.index()) % PLACES
}
