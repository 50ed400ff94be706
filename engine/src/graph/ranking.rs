//! Marking the best of a state's children.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::Child;
use crate::bits::Bits;
use crate::preference::Preferences;

pub(super) fn rank(preferences: &Preferences, children: &mut [Child]) {
    if preferences.names.is_empty() {
        return;
    }
    // Many children share their live outcomes, so the distinct sets are compared instead.
    let all: IndexSet<_, FxBuildHasher> = children.iter().map(|child| child.live.clone()).collect();
    let best = unbeaten(&all, |left, right| preferences.outranks(left, right));
    let favoured = unbeaten(&best, |left, right| preferences.outranks_in_parts(left, right));
    for child in children {
        child.is_best = best.contains(&child.live);
        // Parts can disagree in a circle, and then they settle nothing.
        child.is_favoured =
            if favoured.is_empty() { child.is_best } else { favoured.contains(&child.live) };
    }
}

fn unbeaten(
    sets: &IndexSet<Bits, FxBuildHasher>,
    beats: impl Fn(&Bits, &Bits) -> bool,
) -> IndexSet<Bits, FxBuildHasher> {
    sets.iter().filter(|set| !sets.iter().any(|other| beats(other, set))).cloned().collect()
}
