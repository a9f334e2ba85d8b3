//! What a node keeps on disk.
//!
//! ```text
//! socket, lock
//! jobs/JOB/assignment.json     the job is the node's for as long as this is there
//! jobs/JOB/journal             a checkpoint of the site
//! jobs/JOB/stdout, stderr      what it has printed
//! jobs/JOB/ending              its exit status, once it has one
//! out/JOB/                     the only files that the program can read or write
//! ```

use std::fs::{self, DirEntry, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use baf_net::nodes::{Assignment, Name, Stream, Supplies};
use baf_net::session::{Address, PrivateFolder};
use baf_runtime::output;

use crate::Result;

const ASSIGNMENT: &str = "assignment.json";
const ENDING: &str = "ending";

pub fn socket_in(node: &PrivateFolder) -> Result<Address> {
    Ok(Address::local(node, "socket")?)
}

#[derive(Clone)]
pub struct JobFolder {
    path: PathBuf,
    pub out: PathBuf,
}

impl JobFolder {
    pub fn of(node: &PrivateFolder, job: &Name) -> JobFolder {
        let [path, out] = ["jobs", "out"].map(|it| node.path().join(it).join(job.as_str()));
        JobFolder { path, out }
    }

    /// The node's jobs. A folder without an assignment was left by a start or a removal that was cut short.
    pub fn all(node: &PrivateFolder) -> io::Result<Vec<JobFolder>> {
        let jobs = node.path().join("jobs");
        fs::create_dir_all(&jobs)?;
        let entries = fs::read_dir(jobs)?.collect::<io::Result<Vec<_>>>()?;
        let names = entries.iter().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let folders = names.map(|name| JobFolder::of(node, &name));
        Ok(folders.filter(|folder| folder.path.join(ASSIGNMENT).exists()).collect())
    }

    /// Whether the output folder has anything but copies of these supplies.
    pub fn has_results(&self, supplies: &Supplies) -> io::Result<bool> {
        if !self.out.exists() {
            return Ok(false);
        }
        let is_copy = |entry: &DirEntry| {
            let supplied = supplies.data.iter().find(|(name, _)| entry.file_name() == **name);
            supplied.is_some_and(|(_, bytes)| fs::read(entry.path()).is_ok_and(|it| it == *bytes))
        };
        Ok(!fs::read_dir(&self.out)?.all(|entry| entry.is_ok_and(|entry| is_copy(&entry))))
    }

    pub fn create(&self, assignment: &Assignment, supplies: &Supplies) -> io::Result<()> {
        self.remove()?;
        [&self.path, &self.out].into_iter().try_for_each(fs::create_dir_all)?;
        for (name, bytes) in &supplies.data {
            let path = self.out.join(name);
            if Path::new(name).file_name() != Some(name.as_ref()) || path.is_symlink() {
                return Err(io::Error::other(format!("{name:?} is not a file's name")));
            }
            write_durably(&path, bytes)?;
        }
        write_durably(&self.path.join(ASSIGNMENT), &serde_json::to_vec(assignment)?)?;
        File::open(self.path.join(".."))?.sync_all()
    }

    /// The output folder stays.
    pub fn remove(&self) -> io::Result<()> {
        let is_done = |result: io::Result<()>| match result {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            other => other,
        };
        is_done(fs::remove_file(self.path.join(ASSIGNMENT)))?;
        is_done(fs::remove_dir_all(&self.path))
    }

    pub fn assignment(&self) -> io::Result<Assignment> {
        let assignment: Assignment = serde_json::from_reader(io::BufReader::new(self.lock()?))?;
        assignment.check().map_err(io::Error::other).map(|()| assignment)
    }

    /// The file that a site locks for as long as it runs.
    pub fn lock(&self) -> io::Result<File> {
        File::open(self.path.join(ASSIGNMENT))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn journal(&self) -> PathBuf {
        self.path.join("journal")
    }

    pub fn stream(&self, stream: Stream) -> io::Result<File> {
        let name = match stream {
            Stream::Stdout => "stdout",
            Stream::Stderr => "stderr",
        };
        File::options().read(true).append(true).create(true).open(self.path.join(name))
    }

    pub fn ending(&self) -> Option<u8> {
        fs::read_to_string(self.path.join(ENDING)).ok()?.parse().ok()
    }

    pub fn record_ending(&self, status: u8) -> io::Result<()> {
        [Stream::Stdout, Stream::Stderr]
            .into_iter()
            .try_for_each(|it| self.stream(it)?.sync_data())?;
        write_durably(&self.path.join(ENDING), status.to_string().as_bytes())
    }
}

fn write_durably(path: &Path, bytes: &[u8]) -> io::Result<()> {
    output::replace(path, |file| {
        file.write_all(bytes)?;
        file.flush()?;
        file.get_ref().sync_data()
    })?;
    File::open(path.with_file_name("."))?.sync_all()
}
