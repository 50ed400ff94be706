//! A scenario's mistakes are named by file, line and key.

use handsel::engine::Source;
use handsel::{Policies, Scenario};

#[test]
fn each_mistake_is_placed_and_explained() {
    let cases = [
        ("enactments = ", "line 3: "),
        ("enactmnts = 5", "line 3, enactmnts: unknown key `enactmnts`"),
        ("enactments = -1", "line 3, enactments: `-1` is not a whole number"),
        ("think = 5", "line 3, think: "),
        ("think = '2h..1h'", "think: the low end comes first"),
        ("think = { exponental = '1h' }", "`exponential`"),
        ("[network]\ndrop = 20", "line 4, network.drop: `20` is not a share"),
        ("network = { drop = 1, resend = 0 }", "`resend` must be longer than zero"),
        ("crash = { every = '1h', for = '2h' }", "`for` must be shorter than `every`"),
        ("arrivals.every = 0\nuntil = '1d'", "it must be longer than zero"),
        ("arrivals.at_once = 1e9", "from 1 to 5000000"),
        ("population.s = { agent = 'Shop', count = 1e12 }", "more than 10000000 agents"),
        ("population.s.agent = 'Shp'", "population.s.agent: "),
        ("population.s.count = 3", "give it either the `agent`"),
        ("population.s = { agent = 'Shop', params.handlin = '1h' }", "`handling`"),
        ("population.s = { agent = 'Shop', params.handling = 'soon' }", "params.handling: "),
        ("population.s = { agent = 'Shop', beliefs.stock = [['lamp', 3]] }", "a list of 3 values"),
        (
            "population.s = { agent = 'Shop', count = 2, kinds.a.count = 3 }",
            "more than the 2 of `s`",
        ),
        ("population.s = { agent = 'Shop', count = 0 }", "nobody to play `seller`"),
        ("population.s.agent = 'Shop'\nmeet.buyer = 's'", "line 4, meet.buyer: `s` does not play"),
        ("population.s.agent = 'Shop'\nmeetings = [{ seller = 's-2' }]", "there is no `s-2`"),
        ("population.s.agent = 'Shop'\ncast.seller = 'Shop'", "leave `s` nothing to play"),
        ("population.s.agent = 'Shop'\nmeasures.a.count = 'seller.kind == \"z\"'", "kind `z`"),
        ("population.s = { agent = 'Shp', kinds.k.count = 1 }", "population.s.agent: "),
        ("policies.seler = 'eager'", "`seller`"),
        ("policies.all = 'randm'", "`random`"),
        ("measures.a = { sum = 'pay.amont' }", "`amount`"),
        ("measures.a = { sum = '1', mean = '1' }", "give it one of"),
        ("measures.seed.count = 'pay'", "choose another name"),
        ("expect = ['complete > 0', 'delivr.violated == 0']", "`deliver.violated`"),
    ];
    for (lines, expected) in cases {
        let source = Source::new("study.toml", format!("file = 'order'\n\n{lines}\n"));
        let prepared = Scenario::parse(source).and_then(|it| it.prepare(&Policies::new()));
        let error = prepared.err().unwrap_or_else(|| panic!("{lines} is accepted")).to_string();
        assert!(
            error.contains("study.toml, line ") && error.contains(expected),
            "{lines}: {error}"
        );
    }
}
