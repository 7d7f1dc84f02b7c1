//! Seeded programs, against a brute-force oracle: the transitive closure of a graph with a node for
//! each command and each of the host's steps, and a set of bytes for each use.

use std::collections::BTreeSet;

use clinic_host::{Action, Call, Command, EventId, Location, MemoryId, QueueId, Storage, Subject};
use clinic_protocol::HostChecks;
use fastrand::Rng;
use opencl_sys::*;

use crate::program::{OUT_OF_ORDER, Program, command};

const SIZE: usize = 64;

/// A byte of one of the whole buffers.
type Byte = (usize, usize);

#[derive(Default)]
struct Node {
    after: Vec<usize>,
    reads: BTreeSet<Byte>,
    writes: BTreeSet<Byte>,
    is_unset: bool,
}

struct Queue {
    id: QueueId,
    is_in_order: bool,
    commands: Vec<usize>,
    barriers: Vec<usize>,
}

struct Trial {
    program: Program,
    rng: Rng,
    nodes: Vec<Node>,
    /// The host's latest step.
    host: usize,
    queues: Vec<Queue>,
    /// Each with its whole buffer and its offset in that.
    buffers: Vec<(MemoryId, usize, usize)>,
    events: Vec<(EventId, usize)>,
}

impl Trial {
    fn new(seed: u64) -> Self {
        let program = Program::with(HostChecks { hazards: true, ..HostChecks::default() });
        let mut rng = Rng::with_seed(seed);
        let queue = |is_in_order: bool| {
            let id = program.queue(if is_in_order { 0 } else { OUT_OF_ORDER }).unwrap();
            Queue { id, is_in_order, commands: Vec::new(), barriers: Vec::new() }
        };
        let queues = (0..rng.usize(1..4)).map(|_| queue(rng.bool())).collect();
        let [first, second] = [(); 2].map(|()| program.buffer(2 * SIZE).unwrap());
        let part = program.sub_buffer(first, 24..24 + SIZE);
        let buffers = vec![(first, 0, 0), (second, 1, 0), (part, 0, 24)];
        Self {
            program,
            rng,
            nodes: vec![Node::default()],
            host: 0,
            queues,
            buffers,
            events: Vec::new(),
        }
    }

    fn add(&mut self, mut node: Node) -> usize {
        node.after.push(self.host);
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn ancestors(&self, node: usize) -> BTreeSet<usize> {
        let (mut seen, mut open) = (BTreeSet::new(), vec![node]);
        while let Some(next) = open.pop() {
            open.extend(seen.insert(next).then_some(&self.nodes[next].after).into_iter().flatten());
        }
        seen
    }

    /// A wait for any other would never end.
    fn can_end(&self, nodes: &[usize]) -> bool {
        nodes.iter().flat_map(|&it| self.ancestors(it)).all(|it| !self.nodes[it].is_unset)
    }

    fn host_follows(&mut self, after: Vec<usize>) {
        self.host = self.add(Node { after, ..Node::default() });
    }

    fn some_events(&mut self, most: usize) -> (Vec<EventId>, Vec<usize>) {
        let (count, recent) = (self.rng.usize(..=most), self.events.iter().rev().take(8).copied());
        self.rng.choose_multiple(recent, count).into_iter().unzip()
    }

    fn place(&mut self, size: [usize; 3]) -> (Location, BTreeSet<Byte>) {
        let (id, whole, offset) = self.buffers[self.rng.usize(..self.buffers.len())];
        let row = size[0] + self.rng.usize(..3);
        let slice = row * (size[1] + self.rng.usize(..2));
        let origin = [self.rng.usize(..12), self.rng.usize(..2), 0];
        let mut bytes = BTreeSet::new();
        for index in 0..size.iter().product() {
            let [x, y, z] = [index % size[0], index / size[0] % size[1], index / size[0] / size[1]];
            bytes.insert((whole, offset + origin[0] + x + (origin[1] + y) * row + z * slice));
        }
        (Location { storage: Storage::Buffer(id), origin, pitches: [row, slice] }, bytes)
    }

    fn enqueue(&mut self) {
        let (index, (waits, mut after)) =
            (self.rng.usize(..self.queues.len()), self.some_events(2));
        let (is_marker, is_barrier) = (self.rng.u8(..5) == 0, self.rng.bool());
        let queue = &self.queues[index];
        let follows_all = queue.is_in_order || (is_marker && waits.is_empty());
        after.extend(if follows_all { &queue.commands } else { &queue.barriers });
        let (id, mut node) = (queue.id, Node { after, ..Node::default() });
        let is_blocking = !is_marker && self.rng.u8(..8) == 0 && self.can_end(&node.after);
        let event = if is_marker {
            self.program.marker(id, &waits, is_barrier)
        } else {
            let size = [4, 4, 3].map(|limit| self.rng.usize(1..limit));
            let (from, to);
            ((from, node.reads), (to, node.writes)) = (self.place(size), self.place(size));
            // Each command is a call of its own function, by which a finding names it.
            let function = self.nodes.len().to_string().leak();
            let copy =
                Command { waits, is_blocking, ..command(id, Action::Copy { from, to, size }) };
            self.program.submit(function, copy, 0).unwrap()
        };
        let node = self.add(node);
        self.events.push((event, node));
        self.queues[index].commands.push(node);
        self.queues[index].barriers.extend((is_marker && is_barrier).then_some(node));
        if is_blocking {
            self.host_follows(vec![node]);
        }
    }

    fn set(&mut self, (event, node): (EventId, usize)) {
        if std::mem::take(&mut self.nodes[node].is_unset) {
            self.nodes[node].after.push(self.host);
            self.program.succeeded(Call::SetUserEvent { event, status: CL_COMPLETE });
        }
    }

    fn step(&mut self) {
        let ((events, nodes), queue) = (self.some_events(2), self.rng.usize(..self.queues.len()));
        match (self.rng.u8(..20), &events[..]) {
            (0, _) => {
                let node = self.add(Node { is_unset: true, ..Node::default() });
                self.events.push((self.program.user_event(), node));
            }
            (1..=3, [event, ..]) => self.set((*event, nodes[0])),
            (4, _) if self.can_end(&self.queues[queue].commands) => {
                self.program.succeeded(Call::Finish(self.queues[queue].id));
                self.host_follows(self.queues[queue].commands.clone());
            }
            (5, _) if self.can_end(&nodes) => {
                self.program.succeeded(Call::Wait(&events));
                self.host_follows(nodes);
            }
            (6, &[event]) if self.can_end(&nodes) => {
                self.program.host.run_event_callback(event, CL_COMPLETE, || ());
                self.host_follows(nodes);
            }
            (7, &[event]) => {
                let has_ended = self.can_end(&nodes) && self.rng.bool();
                let (status, name) = (
                    if has_ended { CL_COMPLETE } else { CL_QUEUED },
                    CL_EVENT_COMMAND_EXECUTION_STATUS,
                );
                self.program.driver.set_answer(Subject::Event(event), name, status.to_ne_bytes());
                self.program.query(Subject::Event(event), name).unwrap();
                self.host_follows(if has_ended { nodes } else { Vec::new() });
            }
            _ => self.enqueue(),
        }
    }

    fn hazards(&self) -> BTreeSet<[usize; 2]> {
        let ancestors: Vec<_> = (0..self.nodes.len()).map(|node| self.ancestors(node)).collect();
        let spoils = |this: &Node, that: &Node| {
            !this.writes.is_disjoint(&that.reads) || !this.writes.is_disjoint(&that.writes)
        };
        let pairs = (0..self.nodes.len()).flat_map(|later| (0..later).map(move |it| [it, later]));
        let is_hazard = |&[first, second]: &[usize; 2]| {
            let (this, that) = (&self.nodes[first], &self.nodes[second]);
            (spoils(this, that) || spoils(that, this))
                && !ancestors[first].contains(&second)
                && !ancestors[second].contains(&first)
        };
        pairs.filter(is_hazard).collect()
    }
}

#[test]
fn the_hazards_of_seeded_programs_are_those_of_their_graphs() {
    let (mut sound, mut pairs) = (0, 0);
    for seed in 0..300 {
        let mut trial = Trial::new(seed);
        (0..5 + seed % 70).for_each(|_| trial.step());
        trial.events.clone().into_iter().for_each(|event| trial.set(event));
        let pair = |finding: clinic_protocol::HostFinding| {
            assert_eq!(finding.report.code, "hazard");
            let mut pair = [0, 1].map(|index| finding.calls[index].function.parse().unwrap());
            pair.sort();
            pair
        };
        let found: BTreeSet<[usize; 2]> = trial.program.findings().into_iter().map(pair).collect();
        let expected = trial.hazards();
        assert!(
            found.is_subset(&expected),
            "seed {seed}: {:?} are sound",
            found.difference(&expected)
        );
        // A command is no longer named once a later one, which is named, has done all that it did.
        for &[first, second] in expected.difference(&found) {
            let stands_in = |missed, other| {
                let partners = found.iter().filter(|pair| pair.contains(&other)).flatten();
                partners.into_iter().any(|&it| it != other && trial.ancestors(it).contains(&missed))
            };
            assert!(
                stands_in(first, second) || stands_in(second, first),
                "seed {seed}: {first} and {second}"
            );
        }
        (sound, pairs) = (sound + usize::from(expected.is_empty()), pairs + found.len());
    }
    assert!(sound >= 30 && pairs >= 1000, "{sound} sound programs and {pairs} hazards");
}
