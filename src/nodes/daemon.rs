//! `jubic node start`. It has no way to shut down: it is killed, and goes on from its folder.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use baf_net::nodes::{
    Assignment, Description, JobId, Name, Part, Platform, Request, Stream, Supplies,
};
use baf_net::session::PrivateFolder;

use super::addresses::Addresses;
use super::folder::{JobFolder, socket_in};
use super::supervisor::Supervisor;
use crate::cli::NodeStart;
use crate::files::{Files, cannot};
use crate::{Failure, Result, artefacts};

/// The most output in one answer.
const PIECE: u64 = 1 << 20;
const TICK: Duration = Duration::from_millis(10);
/// Every program has a Ubidule of this name already.
const HOST: &str = "host";

struct Daemon {
    build: String,
    name: Name,
    folder: PrivateFolder,
    platform: Platform,
    jobs: Mutex<BTreeMap<JobId, Running>>,
}

struct Running {
    part: Part,
    folder: JobFolder,
    supervisor: Supervisor,
}

pub fn run(files: &mut Files, args: &NodeStart) -> Result<()> {
    // Each job would only find the same fault.
    super::site::hardware(&artefacts::chip(files, &args.target.chip)?, args)?;
    let name = name_of(args)?;
    let addresses = Addresses::with(&args.tls)?;
    let listen = args.listen.iter().map(|text| addresses.remote(text));
    let mut listen = listen.collect::<Result<Vec<_>>>()?;
    // A neighbour may start later, and the folder that it will use must be private even then.
    let links = args.link.iter().map(|text| addresses.node(text, PrivateFolder::create));
    let links = links.collect::<Result<Vec<_>>>()?;
    let folder = PrivateFolder::create(&args.folder)?;
    let _lock = lock(&folder).map_err(|error| cannot("use", &args.folder, error))?;
    listen.push(socket_in(&folder)?);
    // The processes of the last node here inherited zenoh's lock, and may not all have gone.
    _ = fs::remove_file(folder.path().join("socket.lock"));

    let platform = Platform::open(&listen, &links)?;
    let (build, jobs) = (super::build(), Mutex::default());
    let daemon = Daemon { build, name: name.clone(), folder, platform: platform.clone(), jobs };
    for job in JobFolder::all(&daemon.folder).map_err(|it| cannot("use", &args.folder, it))? {
        let assignment = job.assignment().map_err(|error| cannot("resume", job.path(), error))?;
        daemon.jobs().insert(assignment.job.id, Running::start(&assignment, job));
    }
    platform.serve(move |request| daemon.obey(request).map_err(|error| error.to_string()))?;
    eprintln!("the node `{name}` is up");
    loop {
        thread::park();
    }
}

pub fn name_is_taken(job: &Name) -> String {
    format!("there is a job named `{job}`; collect it, kill it, or choose another `--name`")
}

fn name_of(args: &NodeStart) -> Result<Name> {
    let path = baf_runtime::output::resolved(&args.folder);
    let name = path.file_name().unwrap_or_default().to_string_lossy().parse::<Name>();
    let name = name.and_then(|name| match name.as_str() {
        HOST => Err(format!("`{HOST}` is taken by the Ubidule that every program has")),
        _ => Ok(name),
    });
    name.map_err(|why| Failure::Usage(format!("a node is named after its folder, and {why}")))
}

fn lock(folder: &PrivateFolder) -> io::Result<File> {
    let file = File::options().create(true).append(true).open(folder.path().join("lock"))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(io::Error::other("a node is running there")),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

impl Daemon {
    fn obey(&self, request: Request) -> io::Result<Vec<u8>> {
        Ok(match request {
            Request::Describe => Platform::answer(&self.describe()),
            Request::Start(assignment, supplies) => {
                Platform::answer(&self.start(&assignment, &supplies)?)
            }
            Request::Read(job, stream, offset) => {
                let folder = self.jobs().get(&job).map(|it| it.folder.clone());
                let folder = folder.ok_or_else(|| io::Error::other("the job has been removed"))?;
                Platform::answer(&read(&folder, stream, offset)?)
            }
            Request::Remove(job) => Platform::answer(&self.remove(job)?),
        })
    }

    fn describe(&self) -> Description {
        let part = |it: &Running| Part { ending: it.folder.ending(), ..it.part.clone() };
        Description {
            build: self.build.clone(),
            name: self.name.clone(),
            id: self.platform.id(),
            neighbours: self.platform.neighbours(),
            parts: self.jobs().values().map(part).collect(),
        }
    }

    fn start(&self, assignment: &Assignment, supplies: &Supplies) -> io::Result<()> {
        assignment.check().map_err(io::Error::other)?;
        let (job, mut jobs) = (&assignment.job, self.jobs());
        if jobs.values().any(|it| it.part.name == job.name || it.part.job == job.id) {
            return Err(io::Error::other(name_is_taken(&job.name)));
        }
        let folder = JobFolder::of(&self.folder, &job.name);
        if !supplies.may_overwrite && folder.has_results(supplies)? {
            return Err(io::Error::other(format!(
                "`{}` has files from an earlier job named `{}`; add `--overwrite`, or choose another `--name`",
                self.name, job.name
            )));
        }
        folder.create(assignment, supplies)?;
        jobs.insert(job.id, Running::start(assignment, folder.clone()));
        drop(jobs);

        while self.jobs().contains_key(&job.id) {
            let has_ended = folder.ending().is_some();
            if folder.journal().exists() {
                return Ok(());
            }
            if has_ended {
                let complaint = read(&folder, Stream::Stderr, 0)?;
                self.remove(job.id)?;
                let complaint = String::from_utf8_lossy(&complaint);
                let (name, complaint) = (&self.name, complaint.trim_end());
                return Err(io::Error::other(format!("`{name}` cannot run it:\n{complaint}")));
            }
            thread::sleep(TICK);
        }
        Err(io::Error::other("the job has been removed"))
    }

    fn remove(&self, job: JobId) -> io::Result<()> {
        // No job of the same name may start until the folder has gone.
        let mut jobs = self.jobs();
        let Some(Running { folder, supervisor, .. }) = jobs.remove(&job) else { return Ok(()) };
        supervisor.stop();
        folder.remove()
    }

    fn jobs(&self) -> MutexGuard<'_, BTreeMap<JobId, Running>> {
        self.jobs.lock().expect("no request has panicked")
    }
}

impl Running {
    fn start(&Assignment { ref job, site }: &Assignment, folder: JobFolder) -> Running {
        let nodes = job.nodes.iter().map(|node| node.name.clone()).collect();
        let part = Part { name: job.name.clone(), job: job.id, site, nodes, ending: None };
        Running { part, supervisor: Supervisor::start(job.name.clone(), folder.clone()), folder }
    }
}

fn read(folder: &JobFolder, stream: Stream, offset: u64) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (folder.stream(stream)?, Vec::new());
    file.seek(SeekFrom::Start(offset))?;
    file.take(PIECE).read_to_end(&mut bytes).map(|_| bytes)
}
