//! A headless Chromium with no network, driven through its debugging protocol on a pair of pipes.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::say_skipped;

const PATIENCE: Duration = Duration::from_secs(120);
const NAMES: [&str; 3] = ["chromium", "chromium-browser", "google-chrome"];
const FLAGS: [&str; 9] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
];

pub struct Browser {
    process: Child,
    messages: Receiver<Value>,
    session: Value,
    calls: u64,
    /// Those that have not been looked at yet.
    events: Vec<Value>,
    profile: TempDir,
}

impl Browser {
    /// Says so, if there is none.
    pub fn start() -> Option<Browser> {
        let is_there = |name: &&str| Command::new(name).arg("--version").output().is_ok();
        let Some(program) = NAMES.into_iter().find(is_there) else {
            say_skipped("there is no Chromium");
            return None;
        };
        let profile = TempDir::new().unwrap();
        let is_root = profile.path().metadata().unwrap().uid() == 0;
        // The protocol's pipes are the descriptors 3 and 4.
        let mut process = Command::new("sh")
            .args(["-c", r#"exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#, "sh", program])
            .args(FLAGS)
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (sender, messages) = mpsc::channel();
        let mut texts = BufReader::new(process.stdout.take().unwrap()).split(0);
        thread::spawn(move || {
            texts.try_for_each(|text| sender.send(serde_json::from_slice(&text.ok()?).ok()?).ok())
        });
        let (session, events) = Default::default();
        let mut browser = Browser { process, messages, session, calls: 0, events, profile };
        browser.attach();
        Some(browser)
    }

    fn attach(&mut self) {
        let mut target = self.call("Target.createTarget", json!({ "url": "about:blank" }));
        target["flatten"] = json!(true);
        self.session = self.call("Target.attachToTarget", target)["sessionId"].take();
        for domain in ["Page", "Runtime", "Log", "Network"] {
            self.call(&format!("{domain}.enable"), json!({}));
        }
        let offline = json!({ "offline": true, "latency": 0, "downloadThroughput": 0, "uploadThroughput": 0 });
        self.call("Network.emulateNetworkConditions", offline);
        self.resize(1200);
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut call = json!({ "id": self.calls, "method": method, "params": params });
        if !self.session.is_null() {
            call["sessionId"] = self.session.clone();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{call}\0").unwrap();
        loop {
            let mut message = self.receive();
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{call}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    fn receive(&self) -> Value {
        self.messages.recv_timeout(PATIENCE).expect("Chromium answers")
    }

    pub fn resize(&mut self, width: u32) {
        let size =
            json!({ "width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", size);
    }

    /// Opens a copy, away from the files of its run. Returns once every plot has been drawn.
    pub fn open(&mut self, original: &Path) {
        let page = self.profile.path().join("report.html");
        std::fs::copy(original, &page).unwrap();
        self.events.clear();
        self.call("Page.navigate", json!({ "url": format!("file://{}", page.display()) }));
        while self.events.iter().all(|event| event["method"] != "Page.loadEventFired") {
            self.events.push(self.receive());
        }
        self.assert_no_complaint();
        self.wait_until("[...document.querySelectorAll('canvas')].every(it => it.style.height)");
    }

    pub fn evaluate(&mut self, script: &str) -> Value {
        let params = json!({ "expression": script, "returnByValue": true, "awaitPromise": true });
        let mut answer = self.call("Runtime.evaluate", params);
        assert!(answer["exceptionDetails"].is_null(), "{script}: {answer}");
        answer["result"]["value"].take()
    }

    pub fn wait_until(&mut self, condition: &str) {
        self.evaluate(&format!(
            "new Promise(done => {{ const poll = () => ({condition}) ? done() : setTimeout(poll, 20); poll(); }})"
        ));
    }

    /// The text of everything that a selector matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let script =
            format!("[...document.querySelectorAll({selector:?})].map(it => it.textContent)");
        serde_json::from_value(self.evaluate(&script)).unwrap()
    }

    pub fn press(&mut self, selector: &str, key: &str, code: u32) {
        self.evaluate(&format!("document.querySelector({selector:?}).focus()"));
        for kind in ["keyDown", "keyUp"] {
            let event = json!({ "type": kind, "key": key, "windowsVirtualKeyCode": code });
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    pub fn hover(&mut self, selector: &str) -> Vec<String> {
        self.hover_at(selector, [0.5, 0.5])
    }

    /// Moves the mouse to some shares of an element's width and height, and reads the tip.
    pub fn hover_at(&mut self, selector: &str, [across, down]: [f64; 2]) -> Vec<String> {
        let mut event = self.evaluate(&format!(
            "{{ const it = document.querySelector({selector:?}); it.scrollIntoView({{ block: 'center' }});
            const box = it.getBoundingClientRect(); ({{ x: box.x + box.width * {across}, y: box.y + box.height * {down} }}) }}"
        ));
        event["type"] = json!("mouseMoved");
        self.call("Input.dispatchMouseEvent", event);
        self.texts(".tip:not([hidden]) > div > *")
    }

    /// Of errors, of anything on the console, and of any request beyond the page itself.
    pub fn assert_no_complaint(&self) {
        let is_complaint = |event: &&Value| match event["method"].as_str().unwrap_or_default() {
            "Runtime.exceptionThrown" | "Runtime.consoleAPICalled" | "Log.entryAdded" => true,
            "Network.requestWillBeSent" => {
                let url = event["params"]["request"]["url"].as_str().unwrap();
                !url.starts_with("data:") && !url.ends_with("/report.html")
            }
            _ => false,
        };
        assert_eq!(self.events.iter().find(is_complaint), None);
    }
}

impl Drop for Browser {
    /// Chromium ends when its pipe is closed.
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        _ = self.process.wait();
    }
}
