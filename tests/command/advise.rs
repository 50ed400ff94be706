use serde_json::json;

use crate::shell::{folder, handsel, handsel_in};

#[test]
fn advice_ranks_the_children_and_names_the_choice() {
    let shown = [
        "live        returned: return before refund",
        "best  ship",
        "preferred to refund, end",
        "customer: wait",
    ];
    handsel("advise exchange -p Exchange --role customer --after pay").shows(0, &shown);
}

#[test]
fn fields_decide_comparisons_and_show_what_remains() {
    let after = |amount| {
        format!("advise order --role seller --after 'ask, quote(price: 20), pay(amount: {amount})'")
    };
    handsel(&after(5)).shows(0, &["seller will owe buyer ship if paid (5 against 20)"]);
    assert_eq!(
        handsel(&(after(20) + " --json")).json()["commitments"]["deliver"],
        json!("detached")
    );
}

#[test]
fn an_impossible_event_is_bad_input() {
    handsel("advise purchase --role customer --after request,pay")
        .shows(2, &["`pay` requires accept", "^^^"]);
    handsel("advise purchase --role custmer").shows(2, &["did you mean `customer`?"]);
}

#[test]
fn the_tree_and_the_ranking_are_drawn() {
    let tree = handsel("advise exchange -p Exchange --tree 1");
    tree.shows(
        0,
        &["digraph {", "n0 -> n1 [label=\"pay\"]", "[label=\"ship\"]", "[label=\"end\"]"],
    );
    assert_eq!(tree.out.matches(" -> ").count(), 3);
    let ranking = handsel("advise exchange -p Exchange --after pay --ranking --format mermaid");
    ranking.shows(0, &["flowchart", "ship", "refund", "end"]);
    assert_eq!(ranking.out.matches("-->").count(), 3);
    handsel("advise tests/cases/wide.hsl --tree 9").shows(2, &["the deepest that fits"]);
}

#[test]
fn markup_in_a_comparison_stays_text_in_pictures() {
    let text = r#"protocol P { roles a, b
        commitment c: a -> b then m.t == "<b>\"]; x"
        message m(t: text): a -> b { create c } }"#;
    let folder = folder(&[("p.hsl", text)]);
    let mermaid = handsel_in(folder.path(), "advise p.hsl --tree 1 --format mermaid").out;
    assert!(
        mermaid.contains("; x") && !mermaid.contains("<b>") && !mermaid.contains("\"]; x"),
        "{mermaid}"
    );
    handsel_in(folder.path(), "advise p.hsl --tree 1").shows(0, &[r#"\"<b>\\\"]; x\""#]);
}
