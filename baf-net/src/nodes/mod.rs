//! Real nodes: the packets of a program's sites, and what requesters ask of `jubic node`.
//!
//! | Key | Carries |
//! | --- | --- |
//! | `jubic/nodes/NODE` | a [`Request`] to the node whose session has that id |
//! | `jubic/jobs/JOB/SITE` | the packets for a site |
//! | `jubic/jobs/JOB/desk` | an order for the first site, or a question about its agents |
//! | `jubic/jobs/JOB/farewells` | each other site's last words to the first |
//!
//! All but the last end in `/*`, for the sake of a [`beacon`].

mod beacon;
mod link;
mod platform;
mod protocol;
mod topology;

pub use link::SiteLink;
pub use platform::Platform;
pub use protocol::{Assignment, Description, Job, JobId, Name, Part, Request, Stream, Supplies};
pub use topology::among;
