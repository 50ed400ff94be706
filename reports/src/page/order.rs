//! A partial order, drawn from the most preferred on the left.

use askama::Template;
use handsel_scenarios::shortened;

use super::words::{bounded, width};

const NODES_SHOWN: usize = 16;
const CHARACTERS: usize = 24;
const LINE: usize = 13;
const GAP: usize = 30;
const MARGIN: usize = 3;

pub struct Item {
    pub name: String,
    pub note: String,
    /// CSS classes.
    pub look: &'static str,
}

#[derive(Template)]
#[template(path = "order.html")]
pub struct Order {
    label: &'static str,
    width: usize,
    height: usize,
    node_height: usize,
    nodes: Vec<Node>,
    /// Each a curve, and the place of its head.
    edges: Vec<(String, usize, usize)>,
    left_out: usize,
}

struct Node {
    x: usize,
    y: usize,
    width: usize,
    name: String,
    note: Vec<String>,
    title: String,
    look: &'static str,
}

impl Order {
    /// `prefers` is transitive, and takes places in `items`. If they are too many, the first stay.
    pub fn new(
        label: &'static str,
        items: &[Item],
        prefers: impl Fn(usize, usize) -> bool,
    ) -> Self {
        let all = 0..items.len().min(NODES_SHOWN);
        let mut layers = vec![0; all.len()];
        for _ in all.clone() {
            for worse in all.clone() {
                let above = all.clone().filter(|better| prefers(*better, worse));
                layers[worse] = above.map(|better| layers[better] + 1).max().unwrap_or(0);
            }
        }
        let members = |layer| all.clone().filter(|at| layers[*at] == layer).collect::<Vec<_>>();
        let columns: Vec<_> = all.clone().map(members).filter(|it| !it.is_empty()).collect();
        let rows = columns.iter().map(Vec::len).max().unwrap_or(0);
        let nodes = items[all.clone()].iter().map(|Item { name, note, look }| Node {
            x: 0,
            y: 0,
            width: 0,
            name: shortened(name, CHARACTERS),
            note: wrapped(note),
            title: bounded(&format!("{name}: {note}")),
            look,
        });
        let (mut nodes, mut x) = (nodes.collect::<Vec<_>>(), MARGIN);
        let node_height = 29 + LINE * nodes.iter().map(|it| it.note.len()).fold(1, usize::max);
        let pitch = node_height + 8;
        for column in &columns {
            let texts = column.iter().map(|at| &nodes[*at]);
            let widest = texts.map(|it| {
                it.note.iter().map(|line| width(line) * 7 / 8).fold(width(&it.name), usize::max)
            });
            let widest = widest.fold(60, usize::max) + 20;
            for (row, at) in column.iter().enumerate() {
                let y = MARGIN + row * pitch + (rows - column.len()) * pitch / 2;
                (nodes[*at].x, nodes[*at].y, nodes[*at].width) = (x, y, widest);
            }
            x += widest + GAP;
        }
        let pairs = all.clone().flat_map(|better| all.clone().map(move |worse| (better, worse)));
        let covering = pairs.filter(|&(better, worse)| {
            prefers(better, worse)
                && !all.clone().any(|it| prefers(better, it) && prefers(it, worse))
        });
        let edges = covering.map(|(better, worse)| {
            let (from, to) = (&nodes[better], &nodes[worse]);
            let (x1, y1) = (from.x + from.width, from.y + node_height / 2);
            let (x2, y2) = (to.x, to.y + node_height / 2);
            let (tail, middle) = (x2.saturating_sub(6), x1.midpoint(x2) - 3);
            (format!("M{x1} {y1}C{middle} {y1} {middle} {y2} {tail} {y2}"), x2, y2)
        });
        Self {
            label,
            width: (x + MARGIN).saturating_sub(GAP),
            height: (rows * pitch).saturating_sub(2),
            edges: edges.collect(),
            node_height,
            left_out: items.len() - nodes.len(),
            nodes,
        }
    }
}

/// On up to two lines.
fn wrapped(text: &str) -> Vec<String> {
    let Some((end, _)) = text.char_indices().nth(CHARACTERS) else { return vec![text.to_owned()] };
    let (first, rest) = text.split_at(text[..end].rfind(' ').unwrap_or(end));
    vec![first.to_owned(), shortened(rest.trim_start(), CHARACTERS - 1)]
}
