//! Who has touched each address of local and global memory since the last barrier.

use clinic_sema::Id;
use clinic_sema::tree::{Expr, Variable};
use rustc_hash::FxHashMap;

use super::value::{Certainty, Mask, Value, lanes_in};

#[derive(Clone, Copy)]
pub struct Access {
    pub expr: Id<Expr>,
    /// The linear local id of the work-item.
    pub item: u32,
    pub is_write: bool,
}

/// Two work-items' accesses to one address, at least one a write, that only lock-step orders.
#[derive(Clone, Copy)]
pub struct Exchange {
    pub earlier: Access,
    pub later: Access,
}

type Address = (Option<Id<Variable>>, i64);

/// The lanes that one instruction sends to one address.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub(super) expr: Id<Expr>,
    pub(super) lanes: Mask,
    pub(super) address: Value,
}

#[derive(Clone, Copy)]
struct Write {
    expr: Id<Expr>,
    /// The lanes that may read it back in any order, since they wrote the same.
    owners: Mask,
    writers: Mask,
    is_atomic: bool,
}

#[derive(Default)]
struct Accesses {
    write: Option<Write>,
    /// The first read, and the first by another lane.
    reads: [Option<(Id<Expr>, Mask)>; 2],
}

pub(super) struct History {
    first_item: u32,
    accesses: FxHashMap<Address, Accesses>,
    contents: FxHashMap<Address, Value>,
    pub(super) exchange: Option<Exchange>,
    /// A lane has surely gone past the end of a local array.
    pub(super) has_overrun: bool,
}

fn key(address: Value) -> Address {
    (address.object, address.number)
}

impl History {
    pub(super) fn new(first_item: u32) -> Self {
        let (accesses, contents) = Default::default();
        Self { first_item, accesses, contents, exchange: None, has_overrun: false }
    }

    pub(super) fn barrier(&mut self) {
        self.accesses.clear();
    }

    /// What the wavefront has left at `address`.
    pub(super) fn content(&self, address: Value) -> Option<Value> {
        self.contents.get(&key(address)).map(|value| value.at_best(address.certainty))
    }

    pub(super) fn read(&mut self, touch: Touch) {
        let Accesses { write, reads } = self.accesses.entry(key(touch.address)).or_default();
        match reads {
            [None, _] => reads[0] = Some((touch.expr, touch.lanes)),
            [Some((_, first)), None] if touch.lanes & !*first != 0 => {
                reads[1] = Some((touch.expr, touch.lanes));
            }
            _ => {}
        }
        if let Some(write) = *write {
            let strangers = Touch { lanes: touch.lanes & !write.owners, ..touch };
            self.conflict((write.expr, write.writers, true), strangers, false);
        }
    }

    /// `value` is `None` if the lanes write different ones.
    pub(super) fn write(&mut self, touch: Touch, value: Option<Value>) {
        let Touch { expr, lanes, address } = touch;
        // Lanes that meet at a guessed address probably do not with real inputs.
        let is_guessed = address.certainty == Certainty::Guessed;
        let earlier = match value {
            Some(value) => self.contents.insert(key(address), value),
            None => self.contents.remove(&key(address)),
        };
        let Accesses { write, reads } = self.accesses.entry(key(address)).or_default();
        if let Some(write) = write.as_mut().filter(|_| value.is_some() && earlier == value) {
            write.owners |= lanes;
            return;
        }
        let owners = if value.is_some() || is_guessed { lanes } else { 0 };
        let overwritten = write.replace(Write { expr, owners, writers: lanes, is_atomic: false });
        let spared = if is_guessed { lanes } else { 0 };
        for (read, readers) in std::mem::take(reads).into_iter().flatten() {
            self.conflict((read, readers & !spared, false), touch, true);
        }
        if let Some(write) = overwritten.filter(|write| !is_guessed && write.expr != expr) {
            self.conflict((write.expr, write.writers & !lanes, true), touch, true);
        }
    }

    /// Atomic updates need no order among themselves, nor after a read that only spares one.
    pub(super) fn update(&mut self, touch: Touch) {
        let Touch { expr, lanes, address } = touch;
        self.contents.remove(&key(address));
        let write = &mut self.accesses.entry(key(address)).or_default().write;
        let writers = lanes | write.filter(|write| write.is_atomic).map_or(0, |it| it.writers);
        let owners = if address.certainty == Certainty::Guessed { writers } else { 0 };
        let earlier = write.replace(Write { expr, owners, writers, is_atomic: true });
        if let Some(write) = earlier.filter(|write| !write.is_atomic) {
            let strangers = Touch { lanes: lanes & !write.owners, ..touch };
            self.conflict((write.expr, write.writers, true), strangers, true);
        }
    }

    /// Notes an exchange, if the two accesses have two different lanes between them.
    fn conflict(&mut self, earlier: (Id<Expr>, Mask, bool), later: Touch, is_write: bool) {
        let (expr, lanes, was_write) = earlier;
        let access = |expr, lane: usize, is_write| Access {
            expr,
            item: self.first_item + lane as u32,
            is_write,
        };
        let found = lanes_in(later.lanes).find_map(|lane| {
            let other = lanes_in(lanes & !(1 << lane)).next()?;
            let later = access(later.expr, lane, is_write);
            Some(Exchange { earlier: access(expr, other, was_write), later })
        });
        self.exchange = self.exchange.or(found);
    }
}
