//! The evolution tree (Algorithm 1) and the ranking of a state's children (Algorithm 2).

use std::collections::VecDeque;

use super::{Arrow, Picture, Vertex};
use crate::enactment::{Enactment, Trail};
use crate::graph::{Child, Graph, Step};
use crate::limits;
use crate::protocol::{Event, Protocol};
use crate::value::Fields;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the tree has more than {} nodes; the deepest that fits has depth {fits}",
    limits::TREE_NODES
)]
pub struct TreeTooLarge {
    pub fits: usize,
}

impl Picture {
    /// What can happen in up to `depth` steps. Each box holds the preference graph that remains
    /// there.
    pub fn tree(graph: &Graph, root: &Enactment, depth: usize) -> Result<Self, TreeTooLarge> {
        let protocol = graph.protocol();
        let mut picture = Self {
            vertices: vec![Vertex { lines: remaining(graph, root), ..Vertex::default() }],
            arrows: Vec::new(),
        };
        let mut frontier =
            VecDeque::from([(0, 0, Trail { enactment: root.clone(), assumed: Vec::new() })]);
        while let Some((from, level, trail)) =
            frontier.pop_front().filter(|(_, level, _)| *level < depth)
        {
            for child in trail.enactment.node(graph).children() {
                let name = child.step.name(protocol);
                let Step::Event(event) = child.step else {
                    picture.attach(
                        from,
                        name.into(),
                        vec![outcomes("earns", child, protocol)],
                        child,
                    );
                    continue;
                };
                let unknown: Fields = match event {
                    Event::Message(message) => {
                        smallvec::smallvec![None; protocol.messages()[message].fields.len()]
                    }
                    Event::Timeout(_) => Fields::new(),
                };
                for mut next in trail.after(graph, event, &unknown) {
                    let assumed = std::mem::take(&mut next.assumed);
                    let label = if assumed.is_empty() {
                        name.to_string()
                    } else {
                        format!("{name} if {}", assumed.join(" and "))
                    };
                    let to = picture.attach(from, label, remaining(graph, &next.enactment), child);
                    frontier.push_back((to, level + 1, next));
                }
                if picture.vertices.len() > limits::TREE_NODES {
                    return Err(TreeTooLarge { fits: level });
                }
            }
        }
        Ok(picture)
    }

    /// The children of a state, with an arrow from each to every one that it is preferred to.
    pub fn ranking(graph: &Graph, enactment: &Enactment) -> Self {
        let (protocol, children) = (graph.protocol(), enactment.node(graph).children());
        let mut picture = Self::default();
        for (from, child) in children.iter().enumerate() {
            let name = child.step.name(protocol);
            let title = child.sender.map_or(name.to_string(), |sender| {
                format!("{name} ({})", protocol.roles()[sender])
            });
            let verb = if child.step == Step::End { "earns" } else { "keeps" };
            picture.vertices.push(Vertex {
                lines: vec![title, outcomes(verb, child, protocol)],
                is_marked: child.is_best,
                ..Vertex::default()
            });
            let worse = children
                .iter()
                .enumerate()
                .filter(|(_, other)| child.is_preferred_to(other, protocol));
            picture.arrows.extend(worse.map(|(to, _)| Arrow { from, to, label: String::new() }));
        }
        picture
    }

    fn attach(&mut self, from: usize, label: String, lines: Vec<String>, child: &Child) -> usize {
        let to = self.vertices.len();
        self.vertices.push(Vertex { lines, is_marked: child.is_best, ..Vertex::default() });
        self.arrows.push(Arrow { from, to, label });
        to
    }
}

fn outcomes(verb: &str, child: &Child, protocol: &Protocol) -> String {
    let names: Vec<_> = child.live().map(|outcome| protocol.outcomes()[outcome].as_str()).collect();
    format!("{verb} {}", if names.is_empty() { "no outcome".to_owned() } else { names.join(", ") })
}

/// The live outcomes with their residuals, the preferences among them, and the active commitments.
fn remaining(graph: &Graph, enactment: &Enactment) -> Vec<String> {
    let (protocol, node) = (graph.protocol(), enactment.node(graph));
    let names = protocol.outcomes();
    let mut lines: Vec<_> = node
        .live()
        .map(|outcome| format!("{}: {}", names[outcome], enactment.residual(protocol, outcome)))
        .collect();
    if lines.is_empty() {
        lines.push("no live outcome".to_owned());
    }
    let pairs = protocol.preferences.covering_pairs(&node.live);
    for ranked in pairs.chunk_by(|left, right| left.0 == right.0) {
        let worse: Vec<_> = ranked.iter().map(|(_, worse)| names[*worse].as_str()).collect();
        lines.push(format!("{} > {}", names[ranked[0].0], worse.join(", ")));
    }
    let active = enactment.instances(protocol).filter(|(_, state, _)| state.is_active());
    lines.extend(
        active.map(|(id, state, _)| format!("{state}({})", protocol.commitments()[id].name)),
    );
    lines
}
