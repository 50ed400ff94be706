//! Each kind of mistake is refused, or warned of, at its place.

use handsel_engine::{CompileError, Diagnostics, Module, NoFiles, Source};

const BASE: &str = "roles a, b, c
  commitment owed: a -> b then done
  message offer(price: money, note: text): a -> b { create owed }
  message done: a -> b";

fn check(items: &str, after: &str) -> Result<Diagnostics, Diagnostics> {
    let text = format!("protocol P {{ {BASE}\n{items}\n}}\n{after}");
    Module::parse(Source::new("p.hsl", text), &NoFiles).check(None).map_err(|error| match error {
        CompileError::Invalid(diagnostics) => diagnostics,
        other => panic!("{other}"),
    })
}

#[track_caller]
fn assert_says(diagnostics: &Diagnostics, line: usize, expected: &str) {
    let fits = |it: &handsel_engine::Diagnostic| {
        it.line == line && format!("{} {}", it.message, it.help).contains(expected)
    };
    assert!(diagnostics.iter().any(fits), "no {expected:?} on line {line}: {diagnostics:?}");
}

#[test]
fn mistakes_in_a_protocol_are_errors() {
    for (items, expected) in [
        ("message x: b -> a { cancel owed }", "debtor"),
        ("message x: a -> b { release owed }", "creditor"),
        ("message x: b -> a { create owed }", "debtor"),
        ("message done: b -> a", "done"),
        ("message x: a -> d", "unknown role `d`"),
        ("message x: a -> b { requires offer.prise > 1 }", "did you mean `price`?"),
        ("message x: a -> b { requires offer.price > offer.note }", "text"),
        ("message x: a -> b { requires detatched(owed) }", "did you mean `detached`?"),
        ("message x: a -> b { requires never done }", "`never` belongs in a constraint"),
        ("constraint never done before offer", "never"),
        ("outcome x: done; outcome y: offer; prefer x > y > x", "prefer"),
        ("define x = y; define y = x; final x", "itself"),
        ("commitment z: a -> b then done within 3 hours", "a whole number of days, weeks"),
        ("extend nothing { requires done }", "unknown message `nothing`"),
    ] {
        assert_says(&check(items, "").expect_err(items), 5, expected);
    }
}

#[test]
fn mistakes_in_an_agent_are_errors() {
    for (agent, expected) in [
        ("b { on offer do done }", "only `a` sends `done`"),
        (
            "c { belief seen(x: money); on offer do add seen(offer.price) }",
            "is not shown the fields",
        ),
        ("a { on end do done }", "nothing can be sent after the end"),
        ("a { on start do done, offer }", "at most one message"),
        ("a { belief s(x: int); on start if s(1, 2) do done }", "has 1 columns, not 2"),
        ("a { belief s(x: int); on start if s(x) do done }", "write `?x`"),
        ("a { on start if chance(2) do done }", "between 0 and 1"),
        ("a { on every 0s do done }", "longer than zero"),
    ] {
        assert_says(&check("", &format!("agent X plays {agent}")).expect_err(agent), 7, expected);
    }
}

#[test]
fn what_has_a_meaning_but_is_odd_is_a_warning() {
    for (items, expected) in [
        ("fact f; message x: a -> b { requires f }", "`x`"),
        ("commitment unused: a -> b then done", "`unused`"),
        ("constraint done and never done", "constraint"),
        ("commitment z: a -> b then offer; extend offer { create z }", "discharged"),
        ("commitment z: c -> b then done; message x: a -> c { delegate owed to z }", "`c`"),
    ] {
        assert_says(&check(items, "").expect(items), 5, expected);
    }
}
