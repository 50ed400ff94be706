//! `verify`, `compare`, `refine`, compliance, and the export of protocols.

use serde_json::{Value, json};

use crate::shell::{Done, folder, handsel, handsel_in};

fn on(text: &str, line: &str) -> Done {
    handsel_in(folder(&[("own.hsl", text)]).path(), line)
}

/// Each finding as its kind, its subject and its trace.
fn findings(all: &Value) -> Vec<String> {
    let brief = |it: &Value| {
        let events =
            it["trace"]["events"].as_array().into_iter().flatten().filter_map(Value::as_str);
        format!(
            "{} {}: {}",
            it["kind"].as_str().unwrap(),
            it["subject"].as_str().unwrap(),
            Vec::from_iter(events).join(" ")
        )
    };
    all["findings"].as_array().unwrap().iter().map(brief).collect()
}

#[test]
fn the_transformer_that_leaves_no_run_is_named() {
    let shown = [
        "4 states",
        "`GoodsFirst` leaves no run",
        "offer, accept, pay, goods",
        "`pay` can never be sent: `goods` never holds",
    ];
    handsel("verify purchase-standoff").shows(1, &shown);
    handsel("verify purchase --no-agents")
        .shows(0, &["7 states, 7 transitions, 2 runs", "0 errors"]);
}

#[test]
fn a_timeout_that_breaks_a_constraint_is_shown_and_advise_takes_each_trace() {
    let verified = handsel("verify tests/cases/exchange.hsl -p Approval --json").json();
    let expected = [
        "dead_end Approval: violated(reporting)",
        "broken_by_timeout never violated(reporting): violated(reporting)",
        "unranked Approval: report claim",
    ];
    assert_eq!(findings(&verified), expected);
    let order = handsel("verify order --json").json();
    for finding in order["findings"]
        .as_array()
        .unwrap()
        .iter()
        .chain(order["agents"]["findings"].as_array().unwrap())
    {
        let events = Vec::from_iter(
            finding["trace"]["events"].as_array().unwrap().iter().filter_map(Value::as_str),
        );
        handsel(&format!("advise order --role buyer --after '{}'", events.join(","))).shows(0, &[]);
    }
    handsel("verify order").shows(1, &["after ask, quote, violated(deliver), supposing paid"]);
}

#[test]
fn fairness_makes_a_promise_count() {
    let text = "use \"purchase-returns\"
        protocol Claimed = Purchase {
          property paid: AG (goods -> AF pay)
          fair property paid_fairly: AG (goods -> AF pay)
          property open: AG EF complete and EF enabled(goods)
        }";
    let shown = [
        "holds    paid_fairly (fair)",
        "holds    open",
        "`paid` fails if nothing more happens",
        "accept, goods\n",
    ];
    on(text, "verify own.hsl --no-agents").shows(1, &shown);
    let misspelt = text.replace("AF pay)", "AF pya)").replace("enabled(goods)", "earns(x)");
    on(&misspelt, "verify own.hsl")
        .shows(2, &["unknown fact `pya`", "`pay`", "unknown outcome `x`"]);
    on("use \"order\"\nprotocol P = Order { property p: AG pay.amount < 3 }", "verify own.hsl")
        .shows(2, &["does not keep track of this comparison"]);
}

/// `depends` makes a purchase's guard out of the number of the one before.
fn purchases(count: usize, depends: fn(usize) -> String) -> String {
    let one = |n: usize| {
        let guard = n.checked_sub(1).map(depends).unwrap_or_default();
        format!(
            "commitment deliver{n}: m -> c if pay{n} then goods{n}; commitment settle{n}: c -> m if goods{n} then pay{n}
             message request{n}: c -> m {{ {guard} }}
             message offer{n}: m -> c {{ requires request{n}; create deliver{n} }}
             message accept{n}: c -> m {{ requires offer{n}; create settle{n} }}
             message pay{n}: c -> m {{ requires accept{n} }}; message goods{n}: m -> c {{ requires accept{n} }}
             final pay{n} and goods{n}\n"
        )
    };
    format!("protocol Many {{ roles c, m\n{}}}", (0..count).map(one).collect::<String>())
}

#[test]
fn counts_are_exact_past_64_bits_and_runs_are_left_out_past_the_budget() {
    let wide = on(&purchases(25, |_| String::new()), "verify own.hsl --json");
    wide.shows(
        0,
        &[&format!(
            "\"states\":{},\"transitions\":{},\"completable\":true",
            7_u128.pow(25),
            25 * 7_u128.pow(25)
        )],
    );
    let chained =
        on(&purchases(20, |n| format!("requires pay{n} and goods{n}")), "verify own.hsl --json")
            .json();
    assert_eq!((&chained["states"], &chained["runs"]), (&json!(121), &json!(1 << 20)));
}

#[test]
fn work_past_the_budget_stops_with_a_message() {
    let wide = "tests/cases/wide.hsl";
    handsel(&format!("verify {wide} --budget 0.0001"))
        .shows(2, &["budget of 3355 steps; --budget 4"]);
    handsel(&format!("compare {wide} Wide Wide --budget 0.001"))
        .shows(2, &["budget of 1000 states"]);
    handsel(&format!("export {wide} --to dot")).shows(2, &["more than 5000 boxes"]);
}

fn agents(customer: &str, merchant: &str) -> Vec<String> {
    let text = format!(
        "use \"purchase\"\nprotocol Own = Purchase
         agent C plays customer in Own {{ on start do request; on offer do accept\n{customer} }}
         agent M plays merchant in Own {{ on request do offer\n{merchant} }}"
    );
    let verified = on(&text, "verify own.hsl --json");
    findings(verified.json().get("agents").unwrap_or_else(|| panic!("{}", verified.err)))
}

#[test]
fn agents_that_fit_together_have_no_finding() {
    assert_eq!(
        agents("on goods do pay", "belief paid(); on accept do goods; on pay do add paid()"),
        [""; 0]
    );
}

#[test]
fn agents_that_wait_for_each_other_are_named() {
    let expected = [
        "deadlock customer, merchant: request offer accept",
        "dead_rule C: on goods do pay: ",
        "dead_rule M: on pay do goods: ",
        "unreceived accept: request offer accept",
    ];
    assert_eq!(agents("on goods do pay", "on pay do goods"), expected);
}

#[test]
fn a_debtor_with_no_rule_for_its_debt_is_named() {
    let expected = [
        "stall Own: request offer accept goods",
        "never_kept settle: request offer accept goods",
        "unsent pay: ",
        "unreceived goods: request offer accept goods",
    ];
    assert_eq!(agents("", "on accept do goods"), expected);
}

#[test]
fn beliefs_are_places_that_can_be_empty_or_grow_without_bound() {
    let found = agents(
        "belief seen(at: time); on goods do pay; on every 1h do add seen(now)",
        "belief stock(item: text); belief wanted(item: text); on accept do goods
         rule never_stocked: on pay if stock(?item) do add wanted(item)",
    );
    assert_eq!(found, ["unbounded C believes seen: ", "dead_rule M: never_stocked: "]);
}

#[test]
fn each_kind_of_a_scenario_is_checked() {
    let files = folder(&[
        ("own.hsl", "use \"purchase\"\nprotocol Own = Purchase
            agent Prompt plays customer in Own { on start do request; on offer do accept; on accept do pay }
            agent Wary plays customer in Own { on start do request; on offer do accept; on goods do pay }
            agent Shop plays merchant in Own { on request do offer; on pay do goods }"),
        ("own.toml", "file = 'own.hsl'\npopulation.all = { agent = 'Prompt', count = 5, kinds.wary = { count = 1, agent = 'Wary' } }"),
    ]);
    handsel_in(files.path(), "verify own.hsl").shows(0, &["Prompt, Shop"]);
    handsel_in(files.path(), "verify own.toml")
        .shows(1, &["Prompt, Shop, Wary", "customer waits for merchant"]);
}

#[test]
fn compare_gives_a_run_for_each_difference() {
    let shown = [
        "uncharacterized",
        "of PrepaidDiscounted alone",
        "discount, pay, goods",
        "of Purchase alone",
        "goods, pay",
    ];
    handsel("compare tests/cases/purchase.hsl Purchase PrepaidDiscounted").shows(1, &shown);
    handsel("compare purchase Prepaid Postpaid --by-facts request,offer").shows(0, &["preserving"]);
    handsel("compare purchase Prepaid Postpaid --by-facts requst").shows(2, &["`request`"]);
    handsel("compare tests/cases/payments.hsl Pay PayByInt")
        .shows(1, &["`Pay` is complete at the start"]);
}

#[test]
fn commitments_are_alike_whatever_their_names_deadlines_and_spelling() {
    let order = handsel("bundled order").out;
    let order = order.split("agent ").next().unwrap();
    let respelt = order
        .replace("deliver", "supply")
        .replace("within 14d", "within 1d")
        .replace("then ship", "then not (not ship or false)");
    let respelt =
        respelt.replace("sum(pay.amount) >= quote.price", "quote.price <= sum(pay.amount)");
    let kind = |text: &str| {
        on(text, "compare order Order Order --new-file own.hsl --json").json()["kind"].clone()
    };
    assert_eq!(kind(&respelt), "preserving");
    assert_eq!(kind(&respelt.replace("supply", "deliver")), "null");
    assert_eq!(kind(&order.replace("then ship", "then ship and ask")), "uncharacterized");
}

#[test]
fn recorded_enactments_are_judged_by_subsumption() {
    let folder = folder(&[]);
    let run = |line: &str| handsel_in(folder.path(), line);
    run("simulate purchase -n 40 --set think=1h..2h --journal j.db").shows(0, &[]);
    run("replay j.db -p Purchase --compliance").shows(0, &["40 of 40 enactments comply"]);
    let judged =
        |protocol: &str| run(&format!("replay j.db -p {protocol} --compliance --json")).json();
    let (prepaid, postpaid) = (judged("Prepaid"), judged("Postpaid"));
    assert_eq!(prepaid["compliant"], postpaid["noncompliant"].as_array().unwrap().len());
    let first = &prepaid["noncompliant"][0];
    run(&format!("replay j.db --enactment {first}"))
        .shows(0, &["goods to customer", "pay to merchant"]);
    run("replay j.db -p Prepaid --compliance --by-facts accept").shows(0, &["40 of 40"]);
    run("replay j.db --compliance").shows(2, &["--against"]);
}

#[test]
fn a_counterexample_to_refinement_is_in_both_protocols_names() {
    let shown = [
        "guard: `pay_in`",
        "`pay`, which requires `promise and created(owed)`",
        "pay_out\n",
        "pay_in          pay\n",
    ];
    handsel("refine tests/cases/payments.hsl Unguarded").shows(1, &shown);
    handsel("refine tests/cases/payments.hsl")
        .shows(1, &["OrderPayByIntShip refines Pay by", ", then ", "Backwards fails"]);
    handsel("refine payments").shows(0, &["PayByInt refines Pay"]);
}

#[test]
fn each_check_of_refinement_can_fail() {
    let failed = |change: &str, owed: &str| {
        let text = format!(
            "use \"payments\"\nprotocol Own = PayByInt {{ {change} }}
             map M: Pay -> Own {{ payer = payer, middleman; pay = pay_in and pay_out; owed = {owed} }}"
        );
        on(&text, "refine own.hsl M --json").json()["failed"].clone()
    };
    assert_eq!(failed("", "fund + forward"), json!([]));
    assert_eq!(
        failed("message quit: middleman -> payer { cancel forward }", "fund + forward"),
        json!(["guard"])
    );
    let later = "message ask: payee -> middleman; commitment asked: middleman -> payee if ask then pay_out; initially { create asked }";
    assert_eq!(failed(later, "fund + asked"), json!(["composition"]));
    assert_eq!(
        failed("message waive: payer -> middleman { release forward }", "fund"),
        json!(["covering", "resolution"])
    );
}

#[test]
fn a_maps_mistakes_are_placed() {
    let check = |lines: &str| {
        on(&format!("use \"payments\"\nmap M: Pay -> PayByInt {{ {lines} }}"), "check own.hsl")
    };
    check("pay = pay_in").shows(2, &["`owed` is not mapped"]);
    check("pay = pay_in; owed = fund + forwrd").shows(2, &["`forward`"]);
    check("pay = pay_in; owed = fund; payr = payer").shows(2, &["`payer`"]);
    check("pay = pay_in, pay_out; owed = fund").shows(2, &["only a role maps to a list"]);
    check("pay = pay_in; owed = fund; pay = pay_out").shows(2, &["declared twice"]);
}

#[test]
fn markup_in_a_comparison_stays_text_in_each_export() {
    let text = r#"protocol P { roles a, b; message m(x: text): a -> b; message n: b -> a { requires m.x == "<b>*/\"]" } }"#;
    for format in ["pnml", "svg --net", "mermaid --net"] {
        let done = on(text, &format!("export own.hsl --to {format}"));
        assert!(
            done.status == 0 && done.out.contains("x") && !done.out.contains("<b>"),
            "{}",
            done.out
        );
    }
    assert!(!on(text, "export own.hsl --to promela").out.contains("<b>*/"));
}

#[test]
fn a_transition_system_is_drawn_with_its_states_and_transitions() {
    let dot = handsel("export purchase-returns --to dot").out;
    assert_eq!((dot.matches("\\l\"").count(), dot.matches(" -> ").count()), (12, 21));
    handsel("export purchase --to svg").shows(0, &["<svg", "settle: detached"]);
    handsel("export purchase --to csv").shows(2, &["for a journal"]);
    handsel("export payments --to ispl")
        .shows(0, &["Agent Environment", "Fairness", "is_fair -> (AG ("]);
}

#[test]
fn verdicts_that_would_mislead_are_qualified_or_refused() {
    let text = "protocol Loose { roles a, b; message pay: a -> b repeat 2; message ship: b -> a; final ship }
        protocol Ordered = Loose { constraint never ship or pay before ship }
        protocol Counted = Loose { final count(pay) >= 2 }
        protocol Hopeless = Loose { final not ship }";
    let folder = folder(&[("p.hsl", text), ("m.hsl", "use \"p.hsl\"\nmap M: Ordered -> Loose {}")]);
    let handsel = |line| handsel_in(folder.path(), line);
    handsel("refine m.hsl M").shows(2, &["`Loose` does not share the constraint"]);
    handsel("verify p.hsl -p Counted").shows(1, &["supposing not (count(pay) >= 2)"]);
    handsel("compare p.hsl Loose Hopeless")
        .shows(1, &["contracting", "`Hopeless` has no run at all"]);
    handsel("verify subscription --no-agents").shows(0, &["`due` are counted up to 3"]);
}
