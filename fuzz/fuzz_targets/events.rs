//! Any text is a list of events, a duration or a time, or is refused as one.

#![no_main]

use std::sync::LazyLock;

use handsel_engine::{Duration, Graph, Protocol, Source, Time, Trail};

static ORDER: LazyLock<Graph> = LazyLock::new(|| {
    let order = include_str!("../../scenarios/protocols/order.hsl");
    Graph::new(order.parse::<Protocol>().expect("it compiles"))
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Err(diagnostics) = Trail::follow(&ORDER, Source::new("--after", text)) {
        diagnostics.render(false);
    }
    if let Ok(duration) = text.parse::<Duration>() {
        assert_eq!(duration.to_string().parse(), Ok(duration));
    }
    if let Ok(time) = text.parse::<Time>() {
        assert_eq!(time.to_string().parse(), Ok(time));
    }
});
