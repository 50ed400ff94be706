//! Pictures of transition systems and nets.

use handsel_engine::compiled::{Bits, Extra, Meaning};
use handsel_engine::{Arrow, Bit, CommitmentState, Picture, Protocol, Shape, Vertex};
use indexmap::{IndexMap, IndexSet};
use layout::backends::svg::SVGWriter;
use layout::core::base::Orientation;
use layout::core::color::Color;
use layout::core::style::StyleAttr;
use layout::std_shapes::render::get_shape_size;
use layout::std_shapes::shapes::{Arrow as Edge, Element, ShapeKind};
use layout::topo::layout::VisualGraph;

use crate::budget::{Budget, OverBudget};
use crate::listing::Listing;
use crate::net::{Net, Touch};
use crate::system::{System, commitments};

const MOST_STATES: usize = 5_000;
/// Past this, laying out takes many seconds. Graphviz does better, from DOT.
const MOST_LAID_OUT: usize = 300;
const FACTS_PER_LINE: usize = 3;

/// Complete states are marked.
pub fn transition_system(protocol: &Protocol, budget: Budget) -> Result<Picture, OverBudget> {
    if System::explore(protocol, budget, |system| system.count_states().0 > MOST_STATES.into())? {
        return Err(OverBudget::Drawing(MOST_STATES));
    }
    let (listing, mut vertices, mut arrows) =
        (Listing::of(protocol, budget)?, Vec::new(), IndexSet::new());
    for (position, state) in listing.states.iter().enumerate() {
        let from = listing.looks[position] as usize;
        if from == vertices.len() {
            vertices.push(Vertex { lines: describe(protocol, state), ..Vertex::default() });
        }
        vertices[from].is_marked |= listing.is_complete[position];
        let steps = listing.steps[position]
            .iter()
            .map(|(event, to)| (from, *event, listing.looks[*to as usize] as usize));
        arrows.extend(steps.filter(|(from, _, to)| from != to));
    }
    let arrows = arrows.into_iter().map(|(from, event, to)| Arrow {
        from,
        to,
        label: protocol.event_name(event).into(),
    });
    Ok(Picture { vertices, arrows: arrows.collect() })
}

fn describe(protocol: &Protocol, state: &Bits) -> Vec<String> {
    let mut facts = IndexMap::<&str, u32>::new();
    for bit in state.iter() {
        match protocol.meaning(Bit::new(bit)) {
            Meaning::Fact(name) => _ = facts.entry(name).or_default(),
            Meaning::Extra(Extra::Count(message, digit)) => {
                *facts.entry(&protocol.messages()[*message].name).or_default() += 1 << digit;
            }
            _ => {}
        }
    }
    let facts = facts
        .into_iter()
        .map(|(name, count)| if count > 1 { format!("{name} x{count}") } else { name.to_owned() });
    let facts: Vec<_> = facts.collect();
    let states = commitments(protocol)
        .map(|id| (&protocol.commitments()[id].name, protocol.state_in(state, id)));
    let states = states.filter(|(_, state)| *state != CommitmentState::Null);
    let facts = facts.chunks(FACTS_PER_LINE).map(|line| line.join(", "));
    let lines: Vec<_> =
        facts.chain(states.map(|(name, state)| format!("{name}: {state}"))).collect();
    if lines.is_empty() { vec!["nothing yet".to_owned()] } else { lines }
}

impl Net {
    /// Places are ovals, marked if they start with a token. A test is an arrow that says `if` or
    /// `unless`.
    pub fn picture(&self) -> Picture {
        let (mut picture, mut vertex_of) = (Picture::default(), IndexMap::new());
        for (at, place) in self.places_in_use() {
            let tokens = (place.tokens > 1).then(|| format!("{} tokens", place.tokens));
            let lines = [place.name.clone()].into_iter().chain(tokens).collect();
            vertex_of.insert(at, picture.vertices.len());
            picture.vertices.push(Vertex {
                lines,
                is_marked: place.tokens > 0,
                shape: Shape::Oval,
            });
        }
        for transition in &self.transitions {
            let own = picture.vertices.len();
            picture.vertices.push(Vertex {
                lines: vec![transition.name.clone()],
                is_marked: false,
                shape: Shape::Square,
            });
            for (at, Touch { takes, gives, needs_none }) in transition.arcs.iter() {
                let (place, weight) =
                    (vertex_of[&at], |it: u16| if it > 1 { it.to_string() } else { String::new() });
                let arrows = [
                    (needs_none, place, own, "unless".to_owned()),
                    (takes.min(gives) > 0, place, own, "if".to_owned()),
                    (takes > gives, place, own, weight(takes.saturating_sub(gives))),
                    (gives > takes, own, place, weight(gives.saturating_sub(takes))),
                ];
                let arrows = arrows.into_iter().filter(|(is_there, ..)| *is_there);
                picture.arrows.extend(arrows.map(|(_, from, to, label)| Arrow { from, to, label }));
            }
        }
        picture
    }
}

pub fn svg(picture: &Picture) -> Result<String, OverBudget> {
    if picture.vertices.len().max(picture.arrows.len()) > MOST_LAID_OUT {
        return Err(OverBudget::Drawing(MOST_LAID_OUT));
    }
    let (mut graph, mut writer) = (VisualGraph::new(Orientation::TopToBottom), SVGWriter::new());
    let nodes = picture.vertices.iter().map(|Vertex { lines, is_marked, shape }| {
        let (kind, fill) = (
            ShapeKind::new_box(&lines.join("\n")),
            if *is_marked { 0xd8f0_d8ff } else { 0xffff_ffff },
        );
        let corner = match shape {
            Shape::Square => 0,
            Shape::Rounded => 8,
            Shape::Oval => 20,
        };
        let style = StyleAttr::new(Color::fast("black"), 1, Some(Color::new(fill)), corner, 14);
        let size = get_shape_size(Orientation::LeftToRight, &kind, 9, false)
            .add(layout::core::geometry::Point::new(8.0, 8.0 * lines.len() as f64));
        graph.add_node(Element::create(kind, style, Orientation::LeftToRight, size))
    });
    let nodes: Vec<_> = nodes.collect();
    picture
        .arrows
        .iter()
        .for_each(|it| graph.add_edge(Edge::simple(&it.label), nodes[it.from], nodes[it.to]));
    if !nodes.is_empty() {
        graph.do_it(false, false, false, &mut writer);
    }
    Ok(writer.finalize())
}
