//! Driving a headless Chromium through its debugging pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(60);
const FLAGS: &str = "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run \
                     --disable-background-networking --disable-component-update --disable-sync";
/// Chromium speaks on descriptors 3 and 4, and will not run as root within its sandbox.
const LAUNCH: &str =
    r#"[ "$(id -u)" = 0 ] && set -- "$@" --no-sandbox; exec "$@" 3<&0 4>&1 >/dev/null"#;

pub struct Chromium {
    process: Child,
    messages: Receiver<Value>,
    session: Option<Value>,
    calls: u64,
    events: Vec<Value>,
    profile: tempfile::TempDir,
}

impl Chromium {
    /// `None`, with a word to the user, if it is not installed.
    pub fn start() -> Option<Self> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let names = ["chromium", "chromium-browser", "google-chrome"];
        let mut places =
            std::env::split_paths(&path).flat_map(|it| names.map(|name| it.join(name)));
        let Some(program) = places.find(|it| it.is_file()) else {
            assert!(
                std::env::var_os("HANDSEL_REQUIRE_BROWSER").is_none(),
                "chromium is not on PATH"
            );
            // The harness would swallow `eprintln!`.
            std::io::stderr()
                .write_all(b"skipped a browser test: chromium is not on PATH\n")
                .unwrap();
            return None;
        };
        let (profile, mut command) = (tempfile::tempdir().unwrap(), Command::new("sh"));
        command.args(["-c", LAUNCH, "sh"]).arg(program).args(FLAGS.split_whitespace());
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let (mut process, (heard, messages)) = (command.spawn().unwrap(), channel());
        let frames = BufReader::new(process.stdout.take().unwrap()).split(0).map_while(Result::ok);
        std::thread::spawn(move || {
            frames.map(|it| serde_json::from_slice(&it).unwrap()).try_for_each(|it| heard.send(it))
        });
        let mut it =
            Self { process, messages, session: None, calls: 0, events: Vec::new(), profile };
        let tab = it.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attach = json!({ "targetId": tab["targetId"], "flatten": true });
        it.session = Some(it.call("Target.attachToTarget", attach)["sessionId"].take());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            it.call(&format!("{domain}.enable"), json!({}));
        }
        Some(it)
    }

    fn hear(&mut self) -> Value {
        self.messages.recv_timeout(PATIENCE).expect("chromium answers")
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut call = json!({ "id": self.calls, "method": method, "params": params });
        self.session.iter().for_each(|session| call["sessionId"] = session.clone());
        write!(self.process.stdin.as_ref().unwrap(), "{call}\0").unwrap();
        loop {
            match self.hear() {
                mut answer if answer["id"] == self.calls => {
                    assert!(answer["error"].is_null(), "{method}: {answer}");
                    return answer["result"].take();
                }
                event => self.events.push(event),
            }
        }
    }

    pub fn open(&mut self, page: &Path, width: u32) {
        let screen =
            json!({ "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", screen);
        self.events.clear();
        self.call("Page.navigate", json!({ "url": format!("file://{}", page.display()) }));
        while !self.events.iter().any(|event| event["method"] == "Page.loadEventFired") {
            let event = self.hear();
            self.events.push(event);
        }
    }

    #[track_caller]
    pub fn evaluate(&mut self, expression: &str) -> Value {
        let asked =
            json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        let mut answer = self.call("Runtime.evaluate", asked);
        assert!(answer["exceptionDetails"].is_null(), "{expression}: {answer}");
        answer["result"]["value"].take()
    }

    /// Of the elements that match and are shown.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({selector:?})]");
        let texts = format!("{all}.filter(it => it.checkVisibility()).map(it => it.textContent)");
        serde_json::from_value(self.evaluate(&texts)).unwrap()
    }

    /// With the mouse, on the first that is shown. It then waits for a frame.
    pub fn click(&mut self, selector: &str) {
        let place = self.evaluate(&format!(
            "{{ const it = [...document.querySelectorAll({selector:?})].find(it => it.checkVisibility());
                it.scrollIntoView({{ block: 'center' }});
                const box = it.getBoundingClientRect(); [box.x + 8, box.y + box.height / 2] }}"
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({ "type": kind, "x": place[0], "y": place[1], "button": "left", "clickCount": 1 });
            self.call("Input.dispatchMouseEvent", event);
        }
        self.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))");
    }

    pub fn press(&mut self, key: &str) {
        self.call("Input.dispatchKeyEvent", json!({ "type": "keyDown", "key": key }));
    }

    /// Asserts that the page has logged nothing, fetched nothing, and fits its window.
    #[track_caller]
    pub fn is_at_ease(&mut self) {
        let overflow =
            "document.documentElement.scrollWidth - document.documentElement.clientWidth";
        assert_eq!(self.evaluate(overflow), 0);
        let is_amiss = |event: &&Value| match event["method"].as_str().unwrap_or_default() {
            "Runtime.exceptionThrown" | "Runtime.consoleAPICalled" | "Log.entryAdded" => true,
            "Network.requestWillBeSent" => event["params"]["type"] != "Document",
            _ => false,
        };
        assert_eq!(self.events.iter().find(is_amiss), None);
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        // It leaves when its pipe closes, and until then it may write to its profile.
        drop(self.process.stdin.take());
        while self.messages.recv_timeout(Duration::from_secs(5)).is_ok() {}
        let _ = (self.process.kill(), self.process.wait(), std::fs::remove_dir_all(&self.profile));
    }
}
