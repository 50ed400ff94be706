//! A binary of its own, since it sets the process's tracing subscriber.

use std::sync::Arc;

use handsel_agents::Host;
use handsel_engine::Protocol;
use handsel_policies::{Answer, Situation};
use parking_lot::Mutex;

#[derive(Clone, Default)]
struct Captured(Arc<Mutex<Vec<u8>>>);

impl std::io::Write for Captured {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[tokio::test]
async fn moves_and_policies_are_traced_within_their_enactments_span() {
    let captured = Captured::default();
    let writer = captured.clone();
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(tracing::Level::DEBUG)
        .with_writer(move || writer.clone());
    tracing::subscriber::set_global_default(subscriber.finish()).unwrap();
    let logs = |_: &Situation| {
        tracing::info!("thinking");
        Answer::noop()
    };
    let text = "protocol Order { roles buyer, seller; message ask: buyer -> seller; message no: seller -> buyer }";
    let host =
        Host::builder(text.parse::<Protocol>().unwrap()).policy("seller", logs).build().unwrap();
    let order = host.start().await.unwrap();
    host.settle().await.unwrap();

    let text = String::from_utf8(captured.0.lock().clone()).unwrap();
    let span = format!("enactment{{id={} protocol=Order}}", order.id());
    for expected in ["event=ask", "thinking"] {
        assert!(text.lines().any(|line| line.contains(&span) && line.contains(expected)), "{text}");
    }
}
