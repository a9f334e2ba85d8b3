//! Nodes in a scratch folder, which end with the test.

use std::collections::HashMap;
use std::fs::{self, File};
use std::process::Child;
use std::time::{Duration, Instant};

use baf_net::nodes::Platform;
use baf_net::session::{Address, PrivateFolder};

use crate::harness::{Outcome, Scratch, root};
use crate::ranks::launch::{children, wait_until};

pub struct Bed {
    /// Each one's arguments and process, by name.
    nodes: HashMap<String, (String, Child)>,
    pub scratch: Scratch,
}

/// Its name in a bed's folder.
pub fn program(name: &str) -> String {
    format!("programs/{name}.jubi")
}

impl Bed {
    pub fn new() -> Bed {
        let scratch = Scratch::new();
        std::os::unix::fs::symlink(root().join("tests/nodes"), scratch.path("programs")).unwrap();
        Bed { nodes: HashMap::new(), scratch }
    }

    /// Takes what follows `jubic node start`, and returns when the node is up.
    pub fn start(&mut self, arguments: &str) {
        let words = Vec::from_iter(["node", "start"].into_iter().chain(arguments.split(' ')));
        let log = File::create(self.scratch.path("log")).unwrap();
        let child = self.scratch.command(&words).stderr(log).spawn().unwrap();
        let node =
            self.nodes.entry(words[2].to_owned()).insert_entry((arguments.to_owned(), child));
        let child = &mut node.into_mut().1;
        wait_until(|| {
            assert!(child.try_wait().unwrap().is_none(), "{}", self.scratch.read("log"));
            self.scratch.read("log").contains("is up")
        });
    }

    /// With SIGKILL. Returns its jobs' processes, which must follow by themselves.
    pub fn kill(&mut self, node: &str) -> Vec<u32> {
        let child = &mut self.nodes.get_mut(node).unwrap().1;
        let sites = children(child.id());
        child.kill().unwrap();
        child.wait().unwrap();
        sites
    }

    pub fn restart(&mut self, node: &str) {
        self.start(&self.nodes[node].0.clone());
    }

    pub fn process(&self, node: &str) -> u32 {
        self.nodes[node].1.id()
    }

    /// Takes what follows `jubic node`.
    pub fn ask(&self, arguments: &str) -> Outcome {
        self.scratch.jubic(&Vec::from_iter(["node"].into_iter().chain(arguments.split(' '))))
    }

    /// As the node `a` sees it.
    #[track_caller]
    pub fn await_list(&self, expected: &str) {
        let deadline = Instant::now() + Duration::from_secs(120);
        loop {
            let list = self.ask("list --at a").printed();
            if list == expected || Instant::now() > deadline {
                return assert_eq!(list, expected);
            }
            std::thread::sleep(Duration::from_millis(200));
        }
    }

    pub fn printed(&self, node: &str, job: &str) -> String {
        fs::read_to_string(self.scratch.path(&format!("{node}/jobs/{job}/stdout"))).unwrap()
    }

    pub fn enter(&self, node: &str) -> Platform {
        let folder = PrivateFolder::open(&self.scratch.path(node)).unwrap();
        Platform::enter(&Address::local(&folder, "socket").unwrap()).unwrap()
    }
}

impl Drop for Bed {
    fn drop(&mut self) {
        for (_, child) in self.nodes.values_mut() {
            _ = child.kill();
            _ = child.wait();
        }
    }
}
