use crate::shell::{folder, handsel_in};

const GREETING: &str = "protocol Greeting {\n  roles a, b\n  message hello: a -> b\n}\n";

#[test]
fn several_errors_come_at_once_each_with_its_line_and_a_suggestion() {
    let text = "protocol P {
  roles buyer, seller
  commitment deliver: seller -> buyer if pya then ship
  message pay(amount: mony): buyer -> seller
  message ship seller -> buyer
  message quote: buyer -> seller { create deliver }
}";
    let folder = folder(&[("p.hsl", text)]);
    let shown = [
        "p.hsl:3:42",
        "if pya then ship",
        "did you mean `pay`?",
        "p.hsl:4:",
        "`money`",
        "p.hsl:5:",
        "p.hsl:6:",
    ];
    handsel_in(folder.path(), "check p.hsl").shows(2, &shown);
    let diagnostics = &handsel_in(folder.path(), "check p.hsl --json").json()["diagnostics"];
    assert_eq!(
        diagnostics.as_array().unwrap().iter().map(|it| &it["line"]).collect::<Vec<_>>(),
        [3, 4, 5, 6]
    );
}

#[test]
fn warnings_fail_only_if_asked_to() {
    let folder = folder(&[]);
    handsel_in(folder.path(), "check purchase-standoff").shows(0, &["warning", "`pay`"]);
    handsel_in(folder.path(), "check purchase-standoff --deny-warnings").shows(1, &["warning"]);
}

#[test]
fn files_use_their_neighbours_each_other_and_bundled_protocols() {
    let folder = folder(&[
        (
            "shop/main.hsl",
            "use \"purchase\"\nuse \"../parts/thanks.hsl\"\nprotocol Polite = Prepaid + Thanks",
        ),
        (
            "parts/thanks.hsl",
            "use \"../shop/main.hsl\"\ntransformer Thanks { message thanks: merchant -> customer }",
        ),
        ("lost.hsl", "use \"nowhere.hsl\"\nprotocol P { roles a }"),
    ]);
    handsel_in(folder.path(), "run shop/main.hsl")
        .shows(0, &["Polite", "thanks to customer", "1 complete"]);
    handsel_in(folder.path(), "check lost.hsl")
        .shows(2, &["cannot read nowhere.hsl", "lost.hsl:1:5"]);
}

#[test]
fn a_file_is_read_as_editors_save_it() {
    let windows = format!("\u{feff}{}", GREETING.replace('\n', "\r\n"));
    let folder = folder(&[
        ("windows.hsl", &windows),
        ("tabs.hsl", &GREETING.replace(' ', "\t")),
        ("empty.hsl", ""),
    ]);
    for file in ["windows.hsl", "tabs.hsl"] {
        handsel_in(folder.path(), &format!("run {file}")).shows(0, &["1 message"]);
    }
    handsel_in(folder.path(), "check empty.hsl").shows(2, &["declares no protocol"]);
    std::fs::write(folder.path().join("latin.hsl"), b"# caf\xe9").unwrap();
    handsel_in(folder.path(), "check latin.hsl").shows(2, &["latin.hsl is not UTF-8"]);
}

#[test]
fn input_past_a_limit_is_refused() {
    let nested = format!(
        "protocol P {{ roles a; fact f; final {}f{} }}",
        "(".repeat(50_000),
        ")".repeat(50_000)
    );
    let folder = folder(&[("nested.hsl", &nested), ("huge.hsl", &" ".repeat(5 << 20))]);
    handsel_in(folder.path(), "check nested.hsl").shows(2, &["nested more than 100 deep"]);
    handsel_in(folder.path(), "check huge.hsl").shows(2, &["over the limit"]);
}
