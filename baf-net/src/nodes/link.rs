//! One site's [`Port`], on zenoh.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;
use std::{fmt, mem};

use baf_runtime::port::{Plan, Port, Status};
use zenoh::Wait;
use zenoh::pubsub::Publisher;
use zenoh::qos::CongestionControl;
use zenoh::query::Query;

use super::beacon::{self, covering};
use super::protocol::{self, encode};
use super::{JobId, Platform};
use crate::Error;

/// A site in a long turn reads nothing. Packets beyond so many bytes are dropped, and come again.
const MOST_WAITING: usize = 64 << 20;

pub struct SiteLink {
    plan: Plan,
    job: JobId,
    platform: Platform,
    /// By site.
    publishers: Vec<Publisher<'static>>,
    inbox: Arc<Inbox>,
    /// What asks for a checkpoint, if the site is kept on disk. The run clears it as it pauses.
    due: Option<Arc<AtomicBool>>,
}

#[derive(Default)]
struct Inbox {
    contents: Mutex<Contents>,
    changed: Condvar,
}

#[derive(Default)]
struct Contents {
    packets: VecDeque<Vec<u8>>,
    bytes: usize,
    is_up: Vec<bool>,
    /// Whether anything has come since the site last waited.
    has_news: bool,
    orders: VecDeque<(String, Query)>,
    unanswered: Option<Query>,
    farewells: Vec<Vec<u8>>,
    status: Status,
}

impl SiteLink {
    /// For a site of `--nodes`, which has its session to itself.
    pub fn local(platform: &Platform, plan: Plan) -> Result<SiteLink, Error> {
        let (job, inbox) = (JobId::default(), Arc::<Inbox>::default());
        if plan.site == 0 {
            inbox.subscribe(platform, job.key("farewells"), |all, it| all.farewells.push(it))?;
        }
        SiteLink::open(platform, job, plan, inbox, None)
    }

    /// For a site of a job, whose status is as it was when the site was last saved.
    pub fn of_job(
        platform: &Platform,
        job: JobId,
        plan: Plan,
        due: Arc<AtomicBool>,
        status: Status,
    ) -> Result<SiteLink, Error> {
        let inbox = Arc::<Inbox>::default();
        inbox.contents().status = status;
        if plan.site == 0 {
            let desk = inbox.clone();
            let queryable = platform.0.declare_queryable(covering(&job.key("desk")));
            queryable.callback(move |query| desk.hear(query)).background().wait()?;
            beacon::light(&platform.0, job.key("desk"));
        }
        let link = SiteLink::open(platform, job, plan, inbox, Some(due))?;
        beacon::light(&platform.0, job.key(link.plan.site));
        Ok(link)
    }

    fn open(
        platform: &Platform,
        job: JobId,
        plan: Plan,
        inbox: Arc<Inbox>,
        due: Option<Arc<AtomicBool>>,
    ) -> Result<SiteLink, Error> {
        inbox.contents().is_up = vec![false; plan.sites];
        inbox.subscribe(platform, covering(&job.key(plan.site)), Contents::add)?;
        let publisher = |site| {
            let publisher = platform.0.declare_publisher(covering(&job.key(site))).express(true);
            let publisher = publisher.congestion_control(CongestionControl::Block).wait()?;
            let inbox = inbox.clone();
            (publisher.matching_listener())
                .callback(move |it| inbox.announce(|all| all.is_up[site] = it.matching()))
                .background()
                .wait()?;
            Ok(publisher)
        };
        let publishers = (0..plan.sites).map(publisher).collect::<Result<_, Error>>()?;
        Ok(SiteLink { plan, job, platform: platform.clone(), publishers, inbox, due })
    }

    pub fn status(&self) -> Status {
        self.inbox.contents().status.clone()
    }

    /// Tells the first site that this one has ended, and how.
    pub fn say_farewell(&self, words: Vec<u8>) -> Result<(), Error> {
        let put = self.platform.0.put(self.job.key("farewells"), words);
        Ok(put.congestion_control(CongestionControl::Block).wait()?)
    }

    /// On the first site: those of all the others if the program has run to its end, or else
    /// those that have come.
    pub fn farewells(&self) -> Vec<Vec<u8>> {
        let is_short =
            |all: &mut Contents| all.status.is_idle && all.farewells.len() + 1 < self.plan.sites;
        let all = self.inbox.changed.wait_while(self.inbox.contents(), is_short);
        mem::take(&mut all.expect("delivering does not panic").farewells)
    }
}

impl Port for SiteLink {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn send(&self, site: usize, packet: &[u8]) {
        self.publishers.get(site).inspect(|publisher| _ = publisher.put(packet).wait());
    }

    fn receive(&self, patience: Duration) -> Option<Vec<u8>> {
        let is_quiet =
            |all: &mut Contents| !all.has_news && all.packets.is_empty() && all.orders.is_empty();
        let waited =
            self.inbox.changed.wait_timeout_while(self.inbox.contents(), patience, is_quiet);
        let mut all = waited.expect("delivering does not panic").0;
        // The site looks at everything after a wait, but not after each poll.
        all.has_news &= patience.is_zero();
        all.packets.pop_front().inspect(|packet| all.bytes -= packet.len())
    }

    fn is_up(&self, site: usize) -> bool {
        self.inbox.contents().is_up.get(site) == Some(&true)
    }

    fn is_called_off(&self) -> bool {
        let all = self.inbox.contents();
        !all.farewells.is_empty() && !all.status.is_idle
    }

    fn begin_saving(&self) {
        self.due.iter().for_each(|due| due.store(true, Ordering::Relaxed));
    }

    fn is_saving(&self) -> bool {
        self.due.as_ref().is_some_and(|due| due.load(Ordering::Relaxed))
    }

    fn order(&self) -> Option<String> {
        let mut all = self.inbox.contents();
        let (order, query) = all.orders.pop_front()?;
        all.unanswered = Some(query);
        Some(order)
    }

    fn answer(&self, refusal: &str) {
        // The order may have been taken before a restart.
        let Some(query) = self.inbox.contents().unanswered.take() else { return };
        let answer = if refusal.is_empty() { Ok(encode(&())) } else { Err(refusal.to_owned()) };
        protocol::answer(&query, &answer);
    }

    fn show(&self, status: Status) {
        self.inbox.contents().status = status;
    }
}

impl fmt::Debug for SiteLink {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "site {} of {}", self.plan.site, self.plan.sites)
    }
}

impl Inbox {
    fn subscribe(
        self: &Arc<Inbox>,
        platform: &Platform,
        key: String,
        add: fn(&mut Contents, Vec<u8>),
    ) -> Result<(), Error> {
        let inbox = self.clone();
        let subscriber = platform.0.declare_subscriber(key).callback(move |sample| {
            let bytes = sample.payload().to_bytes().into_owned();
            inbox.announce(|all| add(all, bytes));
        });
        Ok(subscriber.background().wait()?)
    }

    /// A question about the agents is answered at once, however long their turns are.
    fn hear(self: &Arc<Inbox>, query: Query) {
        let answer = match protocol::question(&query) {
            Ok(Some(order)) => return self.announce(|all| all.orders.push_back((order, query))),
            Ok(None) => Ok(encode(&self.contents().status)),
            Err(fault) => Err(fault),
        };
        // A reply may wait for room, which zenoh's own thread must not.
        _ = std::thread::Builder::new().spawn(move || protocol::answer(&query, &answer));
    }

    fn announce(&self, change: impl FnOnce(&mut Contents)) {
        let mut all = self.contents();
        change(&mut all);
        all.has_news = true;
        self.changed.notify_one();
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().expect("delivering does not panic")
    }
}

impl Contents {
    fn add(&mut self, packet: Vec<u8>) {
        if self.bytes < MOST_WAITING {
            self.bytes += packet.len();
            self.packets.push_back(packet);
        }
    }
}
