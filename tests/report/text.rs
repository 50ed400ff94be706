//! Reading a page as it is before any script runs.

use std::collections::BTreeMap;
use std::path::Path;

use crate::shell::handsel_in;

pub struct Html(pub String);

/// Writes `page.html` in the folder, and reads it.
#[track_caller]
pub fn report(folder: &Path, arguments: &str) -> Html {
    handsel_in(folder, &format!("report {arguments} -o page.html --force")).shows(0, &["Wrote"]);
    Html(std::fs::read_to_string(folder.join("page.html")).unwrap())
}

/// The pieces of text between the tags.
fn pieces(html: &str) -> Vec<String> {
    let texts = html.split('<').filter_map(|tag| Some(tag.split_once('>')?.1.trim()));
    texts.filter(|text| !text.is_empty()).map(str::to_owned).collect()
}

impl Html {
    #[track_caller]
    fn part(&self, id: &str, end: &str) -> &str {
        let (_, rest) = self.0.split_once(&format!(" id=\"{id}\"")).expect(id);
        rest.split_once(end).unwrap().0
    }

    /// Asserts that a section's text has these, in order.
    #[track_caller]
    pub fn says(&self, id: &str, wanted: &[&str]) {
        let text = pieces(self.part(id, "</section>")).join(" ");
        wanted.iter().fold(text.as_str(), |rest, piece| {
            rest.split_once(piece).unwrap_or_else(|| panic!("no {piece:?} in\n{text}")).1
        });
    }

    /// Each row's name, and its counts other than 0 by their headings.
    #[track_caller]
    pub fn table(&self, id: &str) -> Vec<(String, BTreeMap<String, u64>)> {
        let mut rows = self.part(id, "</table>").split("<tr>").skip(1).map(pieces);
        let headings = rows.next().unwrap();
        let counts = |cells: &[String]| {
            let cells = headings[1..].iter().rev().zip(cells.iter().rev());
            let counts = cells.map(|(key, it)| (key.clone(), it.replace(',', "").parse()));
            counts.filter_map(|(key, it)| Some((key, it.ok().filter(|it| *it > 0)?))).collect()
        };
        rows.map(|cells| (cells[0].clone(), counts(&cells))).collect()
    }

    #[track_caller]
    pub fn has_row(&self, id: &str, name: &str, counts: &[(&str, u64)]) {
        let counts = counts.iter().map(|(key, count)| (key.to_string(), *count)).collect();
        let (table, row) = (self.table(id), (name.to_owned(), counts));
        assert!(table.contains(&row), "no {row:?} in {table:#?}");
    }
}
