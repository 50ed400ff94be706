//! Any text is a scenario that can be prepared, or is refused as one.

#![no_main]

use handsel_engine::Source;
use handsel_scenarios::{Policies, Scenario};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let scenario = Scenario::parse(Source::new("study.toml", text));
    // The protocol is fixed, so that no input makes it read a file.
    let prepared = scenario.and_then(|mut it| it.set("file", "order").prepare(&Policies::new()));
    if let Err(error) = prepared {
        assert!(!error.to_string().is_empty());
    }
});
