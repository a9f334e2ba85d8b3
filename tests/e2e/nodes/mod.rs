//! Real nodes: `jubic node` here, and `jubic run --nodes` in [`local`].

mod bed;
mod local;

use std::collections::BTreeSet;
use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::Arc;

use baf_net::nodes::{Assignment, Job, JobId, Request, SiteLink, Supplies, among};
use baf_runtime::port::{Plan, Port, Status};
use bed::{Bed, program};

use crate::harness::{Scratch, result};
use crate::ranks::launch::{children, has_ended, signal, sockets, wait_until};

#[test]
fn a_thousand_migrations_amid_kills_lose_and_repeat_nothing() {
    let (walkers, hops, mut bed) = (40, 25, Bed::new());
    ["a", "b --link a", "c --link b"].iter().for_each(|node| bed.start(node));
    bed.ask(&format!("submit {} --at c --on a,b,c", program("walkers"))).printed();

    let printed = |bed: &Bed| ["a", "b", "c"].map(|node| bed.printed(node, "walkers")).concat();
    for (hopped, victims) in [(150, &["b"][..]), (400, &["a", "c"])] {
        wait_until(|| printed(&bed).matches("hop").count() >= hopped);
        let orphans = Vec::from_iter(victims.iter().flat_map(|node| bed.kill(node)));
        assert!(printed(&bed).matches("hop").count() < walkers * hops, "the kill came too late");
        victims.iter().for_each(|node| bed.restart(node));
        wait_until(|| orphans.iter().copied().all(has_ended));
    }
    // The node starts the job's process again by itself.
    wait_until(|| printed(&bed).matches("hop").count() >= 700);
    children(bed.process("c")).into_iter().for_each(|site| signal(site, libc::SIGKILL));

    let output = bed.ask("collect walkers --at b").printed();
    let mut expected = Vec::from_iter((0..walkers).map(|walker| format!("back {walker} {hops}")));
    for (walker, hop) in (0..walkers).flat_map(|it| (0..hops).map(move |hop| (it, hop))) {
        expected.extend(["hop", "owner", "walker"].map(|it| format!("{it} {walker} {hop}")));
    }
    let mut lines = Vec::from_iter(output.lines());
    lines.sort_unstable();
    expected.sort_unstable();
    assert!(lines == expected, "{output}");
    assert!(!bed.ask("list --at a").printed().contains("job"));
}

/// One job serves for all of this, since each takes a debug build seconds to compile.
#[test]
fn a_requester_steers_a_job_through_a_relay_that_comes_and_goes() {
    let mut bed = Bed::new();
    bed.ask("certs certs 127.0.0.1").printed();
    let relay = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    bed.start(&format!("b --listen {relay} --tls certs/127.0.0.1"));
    bed.start(&format!("a --link {relay} --tls certs/127.0.0.1"));
    bed.start("c --link b --memory 64M");
    bed.scratch.write("note.txt", "a note");
    let submit = format!("submit {} --at a --on a,c --data note.txt", program("office"));
    bed.ask(&submit).printed();
    let links = "node a: linked to b\nnode b: linked to a, c\nnode c: linked to b\n";
    let at_rest = format!("{links}job office on a, c: idle\n  Clerk on a\n");
    bed.await_list(&at_rest);
    assert!(bed.ask(&submit).refusal().contains("there is a job named `office`"));

    bed.ask("certs others 127.0.0.1").printed();
    assert!(
        bed.ask(&format!("list --at {relay} --tls certs/127.0.0.1")).printed().contains("Clerk")
    );
    // The stranger trusts the node, so it is the node that must refuse.
    let authority = |folder| bed.scratch.path(folder).join("127.0.0.1/authority.pem");
    fs::copy(authority("certs"), authority("others")).unwrap();
    let stranger = bed.ask(&format!("kill office --at {relay} --tls others/127.0.0.1"));
    assert_eq!((stranger.status, &*stranger.stdout), (Some(1), ""), "{}", stranger.stderr);

    bed.ask("add office first:Caller c --at c").printed();
    bed.await_list(&at_rest);
    assert_eq!(bed.printed("c", "office"), "first on c hears a\n");
    bed.kill("b");
    bed.ask("add office second:Caller c --at a").printed();
    let cut = "node a: linked to none\njob office on a, c: waiting for c\n  Clerk on a\n";
    bed.await_list(&format!("{cut}  second on c\n"));
    assert!(!bed.printed("c", "office").contains("second"));
    bed.restart("b");
    wait_until(|| bed.printed("c", "office").contains("second on c hears a\n"));

    bed.ask("move office Clerk c --at b").printed();
    bed.await_list(&format!("{links}job office on a, c: idle\n  Clerk on c\n"));
    bed.ask("add office third:Caller a --at b").printed();
    wait_until(|| bed.printed("a", "office") == "third on a hears c\n");
    for (order, refusal) in [
        ("move office Clerk b", "the job does not run on a node named b"),
        ("kill office Nobody", "there is no agent named Nobody"),
        ("add office Clerk:Caller a", "there is already an agent named Clerk"),
        ("add office x:Absent a", "there is no agent class Absent"),
        ("add office x:Absent c", "there is no agent class Absent"),
        ("collect shop", "there is no job named `shop`"),
    ] {
        let stderr = bed.ask(&format!("{order} --at a")).refusal();
        assert!(stderr.contains(refusal), "{order}: {stderr}");
    }

    let outside = bed.scratch.path("note.txt");
    symlink(&outside, bed.scratch.path("c/out/office/link")).unwrap();
    let paths = format!("note.txt,../../../note.txt,link,{}", outside.display());
    bed.ask(&format!("add office glutton:Glutton({paths}) c --at a")).printed();
    bed.ask("kill office Clerk --at a").printed();
    let output = bed.ask("collect office --keep --at a").printed();
    assert!(output.contains("read a note\nunread\nunread\nunread\n"), "{output}");
    assert!(output.contains("Clerk = 3 answers\n") && output.matches("hears").count() == 3);
    assert!((32.0..64.0).contains(&result(&output, "megabytes")), "{output}");
    assert_eq!(bed.scratch.read("c/out/office/kept.txt"), "kept");

    damaged_state_ends_the_job_and_not_the_node(&bed);
    bed.await_list(links);
    assert!(bed.scratch.path("c/out/office/kept.txt").exists());
}

fn damaged_state_ends_the_job_and_not_the_node(bed: &Bed) {
    let platform = bed.enter("a");
    let job = platform.survey().unwrap()[0].parts[0].job;
    let plan = Plan { site: 1, sites: 2, ..Plan::default() };
    let link = SiteLink::of_job(&platform, job, plan, Arc::default(), Status::default()).unwrap();
    wait_until(|| link.is_up(0));

    let mut random = fastrand::Rng::with_seed(1);
    for length in (0..40).cycle().take(400) {
        let noise = (0..length).map(|_| random.u8(..));
        link.send(0, &Vec::from_iter([length % 2, 1].into_iter().chain(noise)));
    }
    bed.ask("add office last:Clerk a --at a").expect_status(0);

    // Each is a whole frame from site 1, and one has the next number. Its objects are nonsense.
    (0..128).for_each(|number| link.send(0, &[0, 1, 0, number, 1, 6, 0, 0, 0, 2, 9, 9, 1]));
    wait_until(|| bed.ask("list --at a").printed().contains("ended on a with status 1"));
    let stderr = bed.ask("collect office --at a").refusal();
    assert!(stderr.contains("c has sent what this program never makes"), "{stderr}");
}

#[test]
fn a_node_checks_what_it_is_sent_whatever_the_requester_has_checked() {
    let mut bed = Bed::new();
    bed.start("a");
    let platform = bed.enter("a");
    let nodes = platform.survey().unwrap();
    let start = |source: &str, data: &str, site| {
        let job = Job {
            name: "job".parse().unwrap(),
            id: JobId::fresh(),
            sources: vec![("a.jubi".into(), source.into())],
            params: Vec::new(),
            agents: Vec::new(),
            seed: 0,
            nodes: among(&nodes, &[0]),
        };
        let supplies = Supplies { data: vec![(data.into(), vec![1])], may_overwrite: false };
        let request = Request::Start(Box::new(Assignment { job, site }), supplies);
        platform.ask::<()>(&nodes[0], &request).unwrap_err().to_string()
    };
    let native = "class A extends Agent { static native void poke(long address); }";
    assert!(start(native, "data", 0).contains("error[J0"));
    assert!(start("", "data", 1).contains("the job has no site 1"));
    assert!(start("", "data", 0).contains("there is nothing to run"));
    assert!(start("", "other", 0).contains("has files from an earlier job"));
    fs::remove_file(bed.scratch.path("a/out/job/data")).unwrap();
    assert!(start("", "../../escaped", 0).contains("is not a file's name"));
    assert!(!bed.scratch.path("a/escaped").exists());
    bed.await_list("node a: linked to none\n");
}

#[test]
fn a_node_is_private_unless_it_has_certificates() {
    let mut bed = Bed::new();
    bed.start("a");
    assert_eq!(fs::metadata(bed.scratch.path("a")).unwrap().permissions().mode() & 0o777, 0o700);
    let unix = fs::read_to_string("/proc/net/unix").unwrap();
    let unix = BTreeSet::from_iter(unix.lines().filter_map(|it| it.split_whitespace().nth(6)));
    let open = sockets(bed.process("a"));
    assert!(!open.is_empty() && open.iter().all(|inode| unix.contains(&**inode)));

    fs::create_dir(bed.scratch.path("open")).unwrap();
    fs::set_permissions(bed.scratch.path("open"), fs::Permissions::from_mode(0o755)).unwrap();
    for (command, status, words) in [
        ("start b --listen 127.0.0.1:0", 2, "needs `--tls FOLDER`"),
        ("start open", 1, "nobody else can enter"),
        ("start a", 1, "a node is running there"),
        ("start host", 2, "`host` is taken"),
        ("start b --memory 1K", 2, "16M or more"),
        ("list --at open", 1, "nobody else can enter"),
    ] {
        let stderr = bed.ask(command).expect_status(status).stderr;
        assert!(stderr.contains(words), "{command}: {stderr}");
    }
    bed.kill("a");
    assert!(bed.ask("list --at a").refusal().contains("no node lets"));
}

#[test]
fn two_data_files_of_one_name_are_refused() {
    let scratch = Scratch::with("a.jubi", "class A extends Agent {}");
    fs::create_dir(scratch.path("old")).unwrap();
    scratch.write("x.csv", "1");
    scratch.write("old/x.csv", "2");
    let args = ["node", "submit", "a.jubi", "--at=a", "--data=x.csv", "--data=old/x.csv"];
    let stderr = scratch.jubic(&args).expect_status(2).stderr;
    assert!(stderr.contains("two `--data` files are named `x.csv`"), "{stderr}");
}
