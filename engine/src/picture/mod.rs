//! Pictures of graphs, as DOT and Mermaid.

mod evolution;

use std::fmt::Write;

pub use self::evolution::TreeTooLarge;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    #[default]
    Rounded,
    Square,
    Oval,
}

#[derive(Debug, Default)]
pub struct Vertex {
    pub lines: Vec<String>,
    pub is_marked: bool,
    pub shape: Shape,
}

#[derive(Debug)]
pub struct Arrow {
    pub from: usize,
    pub to: usize,
    pub label: String,
}

/// A directed graph of labelled boxes.
#[derive(Debug, Default)]
pub struct Picture {
    pub vertices: Vec<Vertex>,
    pub arrows: Vec<Arrow>,
}

const MARKED_FILL: &str = "#d8f0d8";

impl Picture {
    pub fn to_dot(&self) -> String {
        let escaped =
            |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        let mut dot = String::from(
            "digraph {\n  rankdir=LR\n  node [shape=box, style=\"rounded,filled\", fillcolor=white, fontname=Helvetica]\n  edge [fontname=Helvetica]\n",
        );
        for (index, vertex) in self.vertices.iter().enumerate() {
            let lines: Vec<_> = vertex.lines.iter().map(|line| escaped(line)).collect();
            let fill = if vertex.is_marked {
                format!(", fillcolor=\"{MARKED_FILL}\", penwidth=2")
            } else {
                String::new()
            };
            let shape = match vertex.shape {
                Shape::Rounded => "",
                Shape::Square => ", style=filled",
                Shape::Oval => ", shape=ellipse",
            };
            let _ = writeln!(dot, "  n{index} [label=\"{}\\l\"{fill}{shape}]", lines.join("\\l"));
        }
        for Arrow { from, to, label } in &self.arrows {
            let _ = writeln!(dot, "  n{from} -> n{to} [label=\"{}\"]", escaped(label));
        }
        dot + "}\n"
    }

    pub fn to_mermaid(&self) -> String {
        let mut mermaid = format!(
            "flowchart LR\n  classDef best fill:{MARKED_FILL},color:#000,stroke-width:2px\n"
        );
        for (index, vertex) in self.vertices.iter().enumerate() {
            let lines: Vec<_> = vertex.lines.iter().map(|line| mermaid_text(line)).collect();
            let class = if vertex.is_marked { ":::best" } else { "" };
            let (open, close) = match vertex.shape {
                Shape::Rounded => ("(", ")"),
                Shape::Square => ("[", "]"),
                Shape::Oval => ("([", "])"),
            };
            let _ = writeln!(mermaid, "  n{index}{open}\"{}\"{close}{class}", lines.join("<br>"));
        }
        for Arrow { from, to, label } in &self.arrows {
            let label = if label.is_empty() {
                String::new()
            } else {
                format!("|\"{}\"|", mermaid_text(label))
            };
            let _ = writeln!(mermaid, "  n{from} -->{label} n{to}");
        }
        mermaid
    }
}

/// Mermaid reads HTML and Markdown in a label, so all but plain characters become entity codes.
pub fn mermaid_text(text: &str) -> String {
    let plain = |character: char| character.is_alphanumeric() || " (),".contains(character);
    text.chars()
        .map(|each| if plain(each) { each.to_string() } else { format!("#{};", u32::from(each)) })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_in_a_label_stays_text() {
        let lines = vec![r#"a == "<b>\N&lt;" ] `x`"#.to_owned()];
        let picture =
            Picture { vertices: vec![Vertex { lines, ..Vertex::default() }], arrows: Vec::new() };
        assert!(picture.to_dot().contains(r#"[label="a == \"<b>\\N&amp;lt;\" ] `x`\l"]"#));
        let label = r##"n0("a #61;#61; #34;#60;b#62;#92;N#38;lt#59;#34; #93; #96;x#96;")"##;
        assert!(picture.to_mermaid().contains(label));
    }
}
