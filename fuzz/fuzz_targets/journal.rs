//! Any bytes are a journal in JSON Lines, or are refused as one.

#![no_main]

use handsel_agents::journal::{Reader, Selection};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().expect("there is room");
    std::fs::write(&file, bytes).expect("there is room");
    if let Ok(mut reader) = Reader::open(&file) {
        let _ = reader.protocols();
        let _ = reader.replay(&Selection::default(), |moment| moment.record().map(drop));
        let _ =
            reader.history(1, None).and_then(|history| history.scene()).map(|scene| scene.report());
    }
});
