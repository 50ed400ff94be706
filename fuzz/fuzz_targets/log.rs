//! Any bytes are a log, or are refused as one, and every row that is read is accounted for.

#![no_main]

use std::sync::{Arc, LazyLock};

use handsel_audit::{Audit, Options};
use handsel_engine::Protocol;

static ORDER: LazyLock<Arc<Protocol>> = LazyLock::new(|| {
    Arc::new(include_str!("../../tests/cases/order.hsl").parse().expect("it compiles"))
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().expect("there is room");
    std::fs::write(&file, bytes).expect("there is room");
    let options =
        Options { zone: "Europe/Rome".parse().ok(), skips_bad_rows: true, ..Options::default() };
    if let Ok(audit) = Audit::of(ORDER.clone(), &file, &options)
        && let Ok(totals) = audit.totals()
    {
        let it = totals.rows;
        assert_eq!(
            it.read,
            it.messages + it.ignored + it.lifecycle + it.marks + it.later + it.blank + it.rejected
        );
        assert_eq!(
            audit.cases().flatten().filter(|case| case.complies).count() as u64,
            totals.compliant
        );
    }
});
