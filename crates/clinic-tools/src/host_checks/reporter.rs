//! Tells the launcher of findings, which it prints when the program has ended.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Mutex, Once};

use clinic_host::{CallContext, Launcher, lock};
use clinic_instrument::codes::UNCHECKED;
use clinic_os::call_site::CallSite;
use clinic_protocol::{CitedCall, Event, FindingId, HostEvent, HostFinding};
use clinic_report::{Report, Severity};
use clinic_syntax::Code;
use rustc_hash::FxHashMap;

/// A program that generates its kernels could have new findings without end.
const MOST_FINDINGS: usize = 1000;
/// How often an undecided search is repeated. Each has often used all of its budget.
const MOST_TRIES: u32 = 8;

/// A finding is known by a key of its tool's choosing.
pub(super) struct Reporter {
    launcher: Launcher,
    code: &'static Code,
    /// Each with the number of times that it has come up.
    standing: Mutex<FxHashMap<u64, u32>>,
    has_looked: Once,
}

/// One of the application's calls.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Origin {
    pub(super) function: &'static str,
    site: CallSite,
}

impl Origin {
    /// The call that this thread is in.
    pub(super) fn of(cx: &CallContext) -> Self {
        Self { function: cx.function, site: CallSite::capture() }
    }

    /// `role` follows the words "this call".
    pub(super) fn cite(self, kernel: Option<&str>, role: impl Into<String>) -> CitedCall {
        let (function, kernel) = (self.function.to_owned(), kernel.map(str::to_owned));
        CitedCall { function, kernel, role: role.into(), trace: self.site.trace() }
    }
}

impl Reporter {
    pub(super) fn new(launcher: &Launcher, code: &'static Code) -> Self {
        let launcher = launcher.clone();
        Self { launcher, code, standing: Mutex::default(), has_looked: Once::new() }
    }

    pub(super) fn fault(&self, message: String) -> Report {
        Report::new(Severity::Error, self.code, message)
    }

    /// Tells the launcher that this check has seen calls, so that it may claim to have found nothing.
    pub(super) fn look(&self) {
        self.has_looked.call_once(|| self.send(HostEvent::Looked));
    }

    pub(super) fn has(&self, key: impl Hash) -> bool {
        lock(&self.standing).contains_key(&self.number(key))
    }

    pub(super) fn once(&self, key: impl Hash, finding: impl FnOnce() -> HostFinding) {
        if !self.has(&key) {
            self.update(key, finding());
        }
    }

    /// For a question that a search has left open.
    pub(super) fn doubt(&self, key: impl Hash, finding: impl FnOnce() -> HostFinding) {
        lock(&self.standing).entry(self.number(&key)).and_modify(|times| *times += 1);
        self.once(key, finding);
    }

    /// False once the question with this key has been left open several times.
    pub(super) fn is_worth_a_try(&self, key: impl Hash) -> bool {
        lock(&self.standing).get(&self.number(key)).is_none_or(|&times| times < MOST_TRIES)
    }

    /// Takes the place of any finding with this key.
    pub(super) fn update(&self, key: impl Hash, finding: HostFinding) {
        let (mut standing, number) = (lock(&self.standing), self.number(key));
        let (number, finding) = match standing.len() < MOST_FINDINGS
            || standing.contains_key(&number)
        {
            true => (number, finding),
            false if standing.len() > MOST_FINDINGS => return,
            false => {
                let kind = self.code.name;
                let message = format!("`{kind}` is not reported after {MOST_FINDINGS} findings");
                (self.number(()), HostFinding::new(not_judged(message), []))
            }
        };
        standing.insert(number, 1);
        self.send(HostEvent::Found(id(number), Box::new(finding)));
    }

    pub(super) fn withdraw(&self, key: impl Hash) {
        let (mut standing, number) = (lock(&self.standing), self.number(key));
        if standing.remove(&number).is_some() {
            self.send(HostEvent::Withdrawn(id(number)));
        }
    }

    fn number(&self, key: impl Hash) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.code.name, key).hash(&mut hasher);
        hasher.finish()
    }

    fn send(&self, event: HostEvent) {
        self.launcher.send(&Event::Host(event));
    }
}

fn id(number: u64) -> FindingId {
    FindingId { process: std::process::id(), number }
}

/// For what can be shown neither to be a fault nor to be sound.
pub(super) fn not_judged(message: String) -> Report {
    Report::new(Severity::Note, UNCHECKED, message)
}
