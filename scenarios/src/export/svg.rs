//! Drawing a sequence diagram. Its font has a fixed width, so text can be measured by counting.

use unicode_width::UnicodeWidthStr;

use super::diagram::{Diagram, Step, Tone};
use super::xml;

const CHARACTER: usize = 8;
const MARGIN: usize = 16;
const HEADING: usize = 32;
const ARROW_ROW: usize = 38;
const NOTE_ROW: usize = 26;
const INK: &str = "#24292f";

fn width(text: &str) -> usize {
    text.width() * CHARACTER + 2 * MARGIN
}

fn label(x: usize, y: usize, text: &str) -> String {
    format!("<text x=\"{x}\" y=\"{y}\">{}</text>\n", xml(text))
}

/// `text` in a box whose top is at `y`, centred on `x`.
fn boxed(x: usize, y: usize, height: usize, (fill, stroke): (&str, &str), text: &str) -> String {
    let (width, style) =
        (width(text) - MARGIN, format!("rx=\"4\" fill=\"{fill}\" stroke=\"{stroke}\""));
    let frame = format!(
        "<rect x=\"{}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" {style}/>\n",
        x - width / 2
    );
    frame + &label(x, y + height / 2 + 4, text)
}

impl Diagram {
    /// The distance between lanes at which every heading, label and note fits.
    fn spacing(&self) -> usize {
        let steps = self.steps.iter().map(|step| match step {
            Step::Arrow { from, to, label } => width(label).div_ceil(from.abs_diff(*to).max(1)),
            Step::Note { text, .. } => width(text).div_ceil(self.lanes.len().max(1)),
        });
        self.lanes.iter().map(|lane| width(lane)).chain(steps).fold(160, usize::max)
    }

    pub(super) fn to_svg(&self) -> String {
        let spacing = self.spacing();
        let (full_width, x) =
            (spacing * self.lanes.len().max(1), |lane: usize| spacing * lane + spacing / 2);
        let (mut body, mut y) = (String::new(), MARGIN + HEADING + 8);
        for step in &self.steps {
            match step {
                Step::Arrow { from, to, label: text } => {
                    let (from, to, line) = (x(*from), x(*to), y + ARROW_ROW - 12);
                    let path = if from == to {
                        format!("M{from} {}h28v9h-28", line - 2)
                    } else {
                        format!("M{from} {line}H{to}")
                    };
                    body += &format!(
                        "<path d=\"{path}\" fill=\"none\" stroke=\"{INK}\" marker-end=\"url(#head)\"/>\n"
                    );
                    body += &boxed(from.midpoint(to), line - 22, 18, ("white", "none"), text);
                    y += ARROW_ROW;
                }
                Step::Note { text, tone } => {
                    let colours = match tone {
                        Tone::Plain => ("#fff8c5", "#d4a72c"),
                        Tone::Good => ("#dafbe1", "#4ac26b"),
                        Tone::Bad => ("#ffebe9", "#ff8182"),
                        Tone::Time => ("#f6f8fa", "none"),
                    };
                    body += &boxed(full_width / 2, y, NOTE_ROW - 5, colours, text);
                    y += NOTE_ROW;
                }
            }
        }
        let lanes = self.lanes.iter().enumerate().map(|(lane, heading)| {
            let lifeline = format!(
                "<path d=\"M{} {MARGIN}V{y}\" stroke=\"#afb8c1\" stroke-dasharray=\"4 4\"/>\n",
                x(lane)
            );
            lifeline + &boxed(x(lane), MARGIN, HEADING, ("#ddf4ff", "#54aeff"), heading)
        });
        let (lanes, height) = (lanes.collect::<String>(), y + MARGIN);
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{full_width}" height="{height}" viewBox="0 0 {full_width} {height}" font-family="monospace" font-size="13" text-anchor="middle" fill="{INK}">
<marker id="head" markerWidth="10" markerHeight="10" refX="10" refY="5" orient="auto"><path d="M0 1L10 5L0 9z"/></marker>
<rect width="100%" height="100%" fill="white"/>
{lanes}{body}</svg>
"#
        )
    }
}
