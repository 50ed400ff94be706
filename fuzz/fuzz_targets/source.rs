//! Any text is compiled or refused. What compiles can be advised on, and its moves can be made.

#![no_main]

use handsel_engine::{
    Aim, Enactment, Fields, Graph, Module, Move, NoFiles, RoleId, Sight, Source, Time,
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let module = Module::parse(Source::new("fuzz.hsl", text), &NoFiles);
    match module.check(None) {
        Ok(warnings) => drop(warnings.render(false)),
        Err(error) => return drop(error.to_string()),
    }
    for name in module.protocol_names() {
        play(&Graph::new(module.compile(Some(&name)).expect("what checks, compiles")));
    }
});

fn play(graph: &Graph) {
    let mut enactment = Enactment::begin(graph, Time::EPOCH);
    for turn in 0..8 {
        for role in (0..graph.protocol().roles().len()).map(RoleId::new) {
            enactment.advise(graph, role);
        }
        let enabled = enactment.node(graph).children().iter().filter_map(|child| child.message());
        let Some(message) = enabled.cycle().nth(turn) else { return };
        let mut fields: Fields =
            graph.protocol().messages()[message].fields.iter().map(|_| None).collect();
        if enactment.overdue(graph, Time::EPOCH).is_none()
            && enactment.generate(
                graph,
                message,
                &mut fields,
                (Aim::Legal, Sight::All),
                Time::EPOCH,
            )
        {
            enactment
                .step(graph, Move::Send(message, &fields), Time::EPOCH)
                .expect("generated fields are legal");
        }
    }
}
