//! A histogram of the times that one commitment took.

use askama::Template;
use handsel_engine::Duration;

use super::words::{bounded, count, duration};
use crate::findings::{Commitment, Fate, Times};

const BINS: i64 = 32;
const BIN_WIDTH: i64 = 10;
const LEFT: i64 = 16;
const BASE: u64 = 104;
const TALLEST: u64 = 84;
const SECOND: i64 = 1_000_000;

#[derive(Template)]
#[template(path = "times.html")]
pub struct Histogram {
    name: String,
    note: String,
    figures: Vec<(&'static str, String)>,
    bars: Vec<Bar>,
    ticks: Vec<(i64, String)>,
    deadline: Option<(i64, String)>,
}

struct Bar {
    x: i64,
    y: u64,
    height: u64,
    tone: &'static str,
    title: String,
}

/// The least round number of microseconds that is at least `micros`.
fn round_up(micros: i64) -> i64 {
    let brief = (0..6).flat_map(|power| [1, 2, 5].map(|it| it * 10_i64.pow(power)));
    let seconds = [1, 2, 5, 15, 30, 60, 150, 300, 450, 900, 1_800, 2_700, 3_600, 5_400, 10_800];
    let long = (0..28).map(|doublings| (21_600 * SECOND) << doublings);
    let mut round = brief.chain(seconds.map(|it| it * SECOND)).chain(long);
    round.find(|round| *round >= micros).unwrap_or(micros)
}

impl Histogram {
    /// `None` if it was never performed.
    pub fn new(commitment: &Commitment) -> Option<Self> {
        let Commitment { name, in_time, late, fates, deadline, .. } = commitment;
        let early = fates[Fate::Discharged].saturating_sub(in_time.count());
        let counts = [
            (in_time.count(), "discharged once detached"),
            (early, "before it was detached"),
            (late.count(), "performed late"),
        ];
        let counts = counts.iter().filter(|(number, _)| *number > 0);
        let note: Vec<_> = counts.map(|(it, what)| format!("{} {what}", count(*it))).collect();
        let figures = [
            ("fastest", in_time.range().map(|it| it.0)),
            ("median", in_time.quantile(0.5)),
            ("90%", in_time.quantile(0.9)),
            ("99%", in_time.quantile(0.99)),
            ("slowest", in_time.range().map(|it| it.1)),
            ("latest", late.range().map(|it| it.1)),
        ];
        let figures = figures.into_iter().filter_map(|(label, it)| Some((label, duration(it?))));
        let mut histogram = Self {
            name: bounded(name),
            note: note.join(" · "),
            figures: figures.collect(),
            bars: Vec::new(),
            ticks: Vec::new(),
            deadline: None,
        };
        // The slowest hundredth would squeeze all the others into one bar.
        let reach = in_time.quantile(0.99).max(late.quantile(0.99));
        let is_uniform = late.count() == 0 && in_time.range().is_some_and(|(a, b)| a == b);
        // A distant deadline would squeeze them too, unless they are all one.
        let deadline = deadline
            .filter(|it| is_uniform || Some(Duration::from_micros(it.as_micros() / 8)) <= reach);
        if let Some(reach) = reach.filter(|_| !is_uniform || deadline.is_some()) {
            histogram.draw([("kept", in_time), ("late", late)], reach.as_micros(), deadline);
        }
        (!note.is_empty()).then_some(histogram)
    }

    fn draw(
        &mut self,
        layers: [(&'static str, &Times); 2],
        reach: i64,
        deadline: Option<Duration>,
    ) {
        let step = round_up(reach.max(deadline.map_or(0, Duration::as_micros)) / BINS + 1);
        let edge = |bin: i64| duration(Duration::from_micros(bin.saturating_mul(step)));
        let (mut bins, mut overflows) = ([[0_u64; 2]; BINS as usize], false);
        for (layer, (_, times)) in layers.iter().enumerate() {
            for (taken, count) in times.counts() {
                // A bin holds its upper edge, as a deadline does. The slack is the times' precision.
                let micros =
                    taken.as_micros() - if layer == 0 { taken.as_micros() / 2_000 } else { 0 };
                let bin = (micros - 1).max(0) / step;
                overflows |= bin >= BINS;
                bins[bin.min(BINS - 1) as usize][layer] += count;
            }
        }
        let most = bins.iter().map(|bin| bin.iter().sum()).fold(1, u64::max);
        for (bin, counts) in (0..).zip(bins) {
            let mut y = BASE;
            for (number, (tone, _)) in counts.into_iter().zip(layers).filter(|(it, _)| *it > 0) {
                let height = (number * TALLEST / most).max(1);
                let range = match overflows && bin == BINS - 1 {
                    true => format!("over {}", edge(bin)),
                    false => format!("{} to {}", edge(bin), edge(bin + 1)),
                };
                y -= height;
                let title = format!("{range}: {} {tone}", count(number));
                self.bars.push(Bar { x: LEFT + bin * BIN_WIDTH, y, height, tone, title });
            }
        }
        let more = |bin| if overflows && bin == BINS { "+" } else { "" };
        let tick = |bin| (LEFT + bin * BIN_WIDTH, edge(bin) + more(bin));
        self.ticks = (0..=BINS).step_by(8).map(tick).collect();
        self.deadline = deadline
            .map(|it| (LEFT + it.as_micros().saturating_mul(BIN_WIDTH) / step, duration(it)));
    }
}
