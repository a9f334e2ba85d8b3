//! `jubic node submit`.

use std::collections::BTreeMap;
use std::thread;
use std::time::Instant;

use baf_net::nodes::{
    Assignment, Description, Job, JobId, Name, Platform, Request, Supplies, among,
};

use super::requester::{POLL, Requester, SETTLING};
use crate::cli::Submit;
use crate::files::Files;
use crate::{Failure, Result, artefacts};

pub fn submit(files: &mut Files, args: &Submit) -> Result<()> {
    let mut job = read(files, args)?;
    let supplies = supplies(files, args)?;
    super::site::compile(files, &job)?;

    let Requester(platform) = &Requester::enter(&args.entrance)?;
    let (all, chosen) = choose(platform, &args.on)?;
    job.nodes = among(&all, &chosen);
    let nodes = Vec::from_iter(chosen.iter().map(|&place| &all[place]));
    check(&job, &nodes, &all)?;
    start(platform, &job, &supplies, &nodes).inspect_err(|_| {
        // The nodes that have taken it would only wait.
        nodes.iter().for_each(|node| _ = platform.ask::<()>(node, &Request::Remove(job.id)));
    })?;
    let names = Vec::from_iter(nodes.iter().map(|node| node.name.as_str()));
    eprintln!("the job `{}` runs on {}", job.name, names.join(", "));
    Ok(())
}

/// Without its nodes.
fn read(files: &mut Files, args: &Submit) -> Result<Job> {
    let numbers = artefacts::read_program(files, &args.program)?;
    let sources = numbers.into_iter().map(|file| files.get(file));
    let stem = args.program.files[0].file_stem().unwrap_or_default().to_string_lossy();
    let name = args.name.clone().map_or_else(|| stem.parse(), Ok);
    Ok(Job {
        name: name
            .map_err(|why| Failure::Usage(format!("the job needs a `--name`, since {why}")))?,
        id: JobId::fresh(),
        sources: sources.map(|(name, text)| (name.to_owned(), text.to_owned())).collect(),
        params: args.program.set.clone(),
        agents: args.program.agent.clone(),
        seed: args.seed,
        nodes: Vec::new(),
    })
}

fn supplies(files: &mut Files, args: &Submit) -> Result<Supplies> {
    let mut data = BTreeMap::new();
    for path in &args.data {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if data.insert(name.to_string(), files.read_bytes(path)?).is_some() {
            return Err(Failure::Usage(format!(
                "two `--data` files are named `{name}`, and a job has one folder; rename one"
            )));
        }
    }
    Ok(Supplies { data: Vec::from_iter(data), may_overwrite: args.overwrite.overwrite })
}

/// Returns all the nodes, and the places among them of the job's.
fn choose(platform: &Platform, names: &[Name]) -> Result<(Vec<Description>, Vec<usize>)> {
    let deadline = Instant::now() + SETTLING;
    loop {
        let all = platform.survey()?;
        let chosen = if names.is_empty() {
            let entrances = platform.neighbours();
            let first = all.iter().position(|node| entrances.contains(&node.id));
            let others = (0..all.len()).filter(|&place| Some(place) != first);
            let chosen = first.map(|first| [first].into_iter().chain(others).collect());
            chosen.ok_or_else(|| "the node of `--at` does not answer".to_owned())
        } else {
            let find =
                |name: &Name| all.iter().position(|node| node.name == *name).ok_or(name.clone());
            let chosen = names.iter().map(find).collect::<std::result::Result<_, _>>();
            chosen.map_err(|name: Name| format!("no node named `{name}` can be reached"))
        };
        match chosen {
            Ok(chosen) => return Ok((all, chosen)),
            Err(why) if Instant::now() > deadline => return Err(Failure::plain(why)),
            Err(_) => thread::sleep(POLL),
        }
    }
}

fn check(job: &Job, nodes: &[&Description], all: &[Description]) -> Result<()> {
    let first = nodes[0];
    for Description { name, id, build, .. } in nodes {
        if all.iter().any(|other| other.name == *name && other.id != *id) {
            return Err(Failure::plain(format!(
                "two nodes are named `{name}`; rename one's folder"
            )));
        }
        if *build != first.build {
            return Err(Failure::plain(format!(
                "`{name}` runs jubic {build} and `{}` runs {}; a job's nodes need the same one",
                first.name, first.build
            )));
        }
    }
    if all.iter().flat_map(|node| &node.parts).any(|part| part.name == job.name) {
        return Err(Failure::plain(super::daemon::name_is_taken(&job.name)));
    }
    Assignment { job: job.clone(), site: 0 }.check().map_err(Failure::Usage)
}

/// The first node starts the program, and so goes last.
fn start(
    platform: &Platform,
    job: &Job,
    supplies: &Supplies,
    nodes: &[&Description],
) -> Result<()> {
    let assign = |site: usize| {
        let assignment = Box::new(Assignment { job: job.clone(), site });
        platform.ask::<()>(nodes[site], &Request::Start(assignment, supplies.clone()))
    };
    thread::scope(|scope| {
        let others = Vec::from_iter((1..nodes.len()).map(|site| scope.spawn(move || assign(site))));
        others.into_iter().try_for_each(|other| other.join().expect("asking does not panic"))
    })?;
    Ok(assign(0)?)
}
