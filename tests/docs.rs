//! The manual's examples are true.

use std::fs;
use std::path::Path;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn every_protocol_in_the_docs_compiles() {
    let pages = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let (file, mut count) = (tempfile::NamedTempFile::with_suffix(".hsl").unwrap(), 0);
    for page in pages
        .chain([root().join("README.md")])
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
    {
        for block in fs::read_to_string(&page).unwrap().split("```hsl\n").skip(1) {
            fs::write(&file, block.split("```").next().unwrap()).unwrap();
            handsel::load(&file).unwrap_or_else(|error| panic!("{}: {error}", page.display()));
            count += 1;
        }
    }
    assert!(count >= 4);
}

#[test]
fn the_first_example_is_short_and_is_the_one_shown() {
    let example = fs::read_to_string(root().join("examples/first.rs")).unwrap();
    assert!(example.lines().count() <= 25);
    assert!(fs::read_to_string(root().join("docs/embedding.md")).unwrap().contains(&example));
}

#[cfg(feature = "simulate")]
#[test]
fn every_scenario_in_the_docs_meets_its_expectations() {
    use handsel::{Policies, Scenario, Simulating};

    for page in ["scenarios.md", "sweeps.md"] {
        let text = fs::read_to_string(root().join("docs").join(page)).unwrap();
        let block = text.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
        let scenario = Scenario::parse(handsel::engine::Source::new(page, block)).unwrap();
        handsel::sweep::Sweep::new(&scenario, &[], &Policies::new()).unwrap();
        let model = scenario.prepare(&Policies::new()).unwrap();
        let findings = model.simulate(0, &Simulating::default()).unwrap();
        assert_eq!(findings.unmet().next(), None);
    }
}
