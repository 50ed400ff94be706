//! Markup or a leading `=` in a name or a field stays text, in every format.

use crate::inputs::{HOSTILE, jobs, sweep};
use crate::shell::{folder, handsel_in};
use crate::text::report;

#[test]
fn in_html_svg_mermaid_and_csv() {
    let folder = folder(&[("s.csv", &sweep(HOSTILE).concat())]);
    jobs(folder.path(), "2d", &[(HOSTILE, "offer order 3d end")]);
    let export =
        |format: &str| handsel_in(folder.path(), &format!("export j.db --to {format}")).out;
    let (journal, sweep) = (report(folder.path(), "j.db").0, report(folder.path(), "s.csv").0);
    for (text, scripts) in [(journal, 1), (sweep, 2), (export("svg"), 0), (export("mermaid"), 0)] {
        assert!(text.contains("#60;img") && !text.contains("<img") && !text.contains("<!--"));
        assert_eq!(text.matches("</script").count(), scripts);
    }
    assert!(export("csv").contains(",\"'=1</script>"));
}
