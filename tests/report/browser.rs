use handsel::json;

use crate::chromium::Chromium;
use crate::inputs::{HOSTILE, jobs, sweep};
use crate::shell::{folder, handsel_in};
use crate::text::report;

const PHONE: u32 = 360;
const DESK: u32 = 1_280;

#[test]
fn the_stepper_steps_through_the_preferences() {
    let Some(mut browser) = Chromium::start() else { return };
    let folder = folder(&[]);
    let page = folder.path().join("page.html");
    handsel_in(folder.path(), "run exchange -p Shopping -n 2 --journal j.db").shows(0, &[]);
    report(folder.path(), "j.db -e 1,2");
    browser.open(&page, DESK);
    assert_eq!(browser.texts(".steps h4"), ["The enactment begins"]);
    browser.click(".next");
    assert_eq!(browser.texts(".steps h4"), ["customer sends rfq to merchant"]);
    assert_eq!(browser.texts(".why"), ["Why it is the one best move (clear)"]);
    assert_eq!(browser.texts(".order .best.taken text"), ["rfq · customer", "keeps asked"]);
    assert!(browser.texts(".order .live text").contains(&"returned".to_owned()));
    browser.press("End");
    assert_eq!(browser.texts(".steps h4"), ["The enactment ends complete: asked"]);
    assert!(browser.texts(".order .live").is_empty());
    for key in ["Home", "ArrowLeft", "ArrowRight", "ArrowRight"] {
        browser.press(key);
    }
    assert!(browser.texts("output")[0].starts_with("3 of"));
    browser.click(".row");
    assert_eq!(browser.texts(".row.current text"), ["+0s", "begins"]);
    browser.click(".tabs a + a");
    assert_eq!(browser.texts(".story h3"), ["Enactment 2"]);
    browser.is_at_ease();

    browser.call("Emulation.setScriptExecutionDisabled", json!({ "value": true }));
    browser.open(&page, PHONE);
    assert_eq!(browser.texts(".story h3"), ["Enactment 1", "Enactment 2"]);
    assert_eq!(browser.texts(".steps h4").len(), browser.texts(".row").len());
    browser.is_at_ease();
}

fn choose(browser: &mut Chromium, id: &str, option: &str) {
    browser.evaluate(&format!(
        "{{ const it = document.getElementById({id:?});
            it.value = {option:?}; it.dispatchEvent(new Event('change')) }}"
    ));
}

#[test]
fn the_controls_choose_a_slice_of_a_sweep() {
    let Some(mut browser) = Chromium::start() else { return };
    let alone = "row,replication,seed,status,score,digest,why,sweep
        1,1,7,ok,1,00,,2_rows_00000000000000aa\n2,2,7,ok,3,00,,2_rows_00000000000000aa\n";
    let folder = folder(&[("s.csv", &sweep("wild").concat()), ("alone.csv", alone)]);
    let page = folder.path().join("page.html");
    report(folder.path(), "s.csv");
    browser.open(&page, DESK);
    let scores = |browser: &mut Chromium| {
        browser.texts("#numbers td:nth-child(5)").join(" ").replace(".0 ± 2.5", "")
    };
    let count = |browser: &mut Chromium, what| {
        browser.texts(&format!("#measures figure:first-child {what}")).len()
    };
    assert_eq!(browser.texts("#measures h3"), ["score", "wild"]);
    assert_eq!(browser.texts("#counts h3"), ["messages"]);
    assert_eq!(browser.texts("#series span"), ["calm", "wild"]);
    assert_eq!([".curve", ".interval", "circle"].map(|it| count(&mut browser, it)), [2, 2, 6]);
    assert_eq!(scores(&mut browser), "0 10 100 110 200 210");
    choose(&mut browser, "fixed-2", "1d12h");
    assert_eq!(scores(&mut browser), "1 11 101 111 201 211");
    choose(&mut browser, "axis", "policy");
    assert_eq!(browser.texts("#series span"), ["0", "0.1", "0.5"]);
    assert_eq!([".curve", ".whisker"].map(|it| count(&mut browser, it)), [0, 6]);
    choose(&mut browser, "grouping", "none");
    choose(&mut browser, "fixed-0", "0.5");
    assert_eq!(scores(&mut browser), "201 211");
    browser.is_at_ease();

    report(folder.path(), "alone.csv");
    browser.open(&page, DESK);
    assert_eq!(browser.texts("#measures .value"), ["2 ± 13"]);
    browser.is_at_ease();
}

#[test]
fn hostile_names_stay_text_and_fit_a_phone() {
    let Some(mut browser) = Chromium::start() else { return };
    let folder = folder(&[("s.csv", &sweep(HOSTILE).concat())]);
    jobs(folder.path(), "2d", &[(HOSTILE, "offer order 3d done end")]);
    for (input, places) in [
        ("j.db", &["#groups tbody th"][..]),
        ("s.csv", &["#series span", "#measures h3", "#numbers td", "#faults td"]),
    ] {
        report(folder.path(), input);
        browser.open(&folder.path().join("page.html"), PHONE);
        for place in places {
            assert!(browser.texts(place).contains(&HOSTILE.to_owned()), "{place}");
        }
        assert_eq!(browser.evaluate("document.images.length"), 0);
        browser.is_at_ease();
    }
}
