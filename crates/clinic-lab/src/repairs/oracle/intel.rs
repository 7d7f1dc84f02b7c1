//! Intel's CPU runtime has `half` and sub-groups, so it takes those kernels as they are written.

use anyhow::{Context, bail};

use crate::repairs::case::{Arena, Case, Launch, Reader, Results};
use crate::repairs::host::{Host, Reply};
use crate::repairs::trial::{Setting, Way};

pub(super) fn host(setting: &Setting) -> anyhow::Result<Host> {
    let devices = clinic_runtime::devices()?;
    let device = devices.iter().find(|device| device.platform == "Intel(R) OpenCL").context(
        "`half` and sub-groups need Intel's CPU runtime: run this with `--record FILE` under \
         `scripts/drivers with intel`, and then here with `--expected FILE`",
    )?;
    setting.host(Way::Plain, device)
}

/// The cases ask for one size of sub-group.
pub(super) fn results(host: &mut Host, cases: &[&Case]) -> anyhow::Result<Vec<Results>> {
    let arena = Arena::new(cases);
    let launch = Launch {
        options: "-cl-std=CL3.0".to_owned(),
        ..Launch::new(cases, &arena, Reader::Oracle)
    };
    match (host.perform(&launch)?, cases) {
        (Reply::Ran(memory), _) => Ok(arena.results(cases, &memory)),
        (Reply::Refused(cause) | Reply::Failed(cause), [case]) => {
            bail!("Intel's runtime cannot run kernel {}:\n{}\n{cause}", case.index, launch.source)
        }
        _ => {
            let (first, second) = cases.split_at(cases.len() / 2);
            Ok([results(host, first)?, results(host, second)?].concat())
        }
    }
}
