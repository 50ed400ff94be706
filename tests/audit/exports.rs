use crate::shell::{folder, handsel_in};

/// It has a deadline from the start, fields named like columns, and text that a spreadsheet would run.
const AWKWARD: &str = r#"protocol Awkward {
    roles a, b
    commitment c: a -> b then note.message == "=1+1" and note.time > 0s within 1d
    initially { create c }
    message note(message: text, time: duration): a -> b repeat
}"#;

#[test]
fn our_own_exports_audit_to_the_summary_of_their_run() {
    let runs = [
        ("order", "--policy random"),
        ("order", "--policy random --set max_moves=3"),
        ("exchange", "--policy random"),
        ("subscription", "--policy random --set think=9d --set zone=Asia/Tokyo"),
        ("support", "--policy random --set think=3h"),
        ("confidentiality", "--policy random --set think=300d"),
        ("awkward.hsl", "--policy random --set think=7h --set max_moves=9"),
    ];
    for (protocol, flags) in runs {
        let folder = folder(&[("awkward.hsl", AWKWARD)]);
        let handsel = |line: String| handsel_in(folder.path(), &line);
        let run =
            handsel(format!("simulate {protocol} -n 60 {flags} --journal run.db --json")).json();
        let zone = if flags.contains("Tokyo") { "--zone Asia/Tokyo" } else { "" };
        for format in ["csv", "xes"] {
            handsel(format!("export run.db --to {format} -o log.{format}")).shows(0, &[]);
            let audit = handsel(format!(
                "audit {protocol} log.{format} {zone} --journal {format}.db --json"
            ))
            .json();
            let replay = handsel(format!("replay {format}.db --json")).json();
            assert_eq!(
                (&audit["deviations"], &audit["ignored"]),
                (&0.into(), &0.into()),
                "{protocol} {format}: {audit}"
            );
            for key in ["enactments", "messages", "complete", "outcomes", "commitments"] {
                assert_eq!(
                    (&audit[key], &replay[key]),
                    (&run[key], &run[key]),
                    "{key} of {protocol} {flags} as {format}"
                );
            }
        }
    }
}
