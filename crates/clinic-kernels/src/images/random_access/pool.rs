//! A bounded pool whose items are made when they are first needed.

use std::ops::{Deref, DerefMut};
use std::sync::{Condvar, Mutex, PoisonError};

use super::lock;

pub(super) struct Pool<T> {
    /// A stack, so that a lone caller makes one item. `None` is the right to make one.
    idle: Mutex<Vec<Option<T>>>,
    returned: Condvar,
}

/// Gives its item back when it is dropped.
pub(super) struct Loan<'a, T> {
    pool: &'a Pool<T>,
    item: Option<T>,
}

impl<T> Pool<T> {
    pub(super) fn new(size: usize) -> Self {
        Self { idle: Mutex::new((0..size).map(|_| None).collect()), returned: Condvar::new() }
    }

    /// Waits if all are lent.
    pub(super) fn borrow<E>(&self, make: impl FnOnce() -> Result<T, E>) -> Result<Loan<'_, T>, E> {
        let idle = self.returned.wait_while(lock(&self.idle), |idle| idle.is_empty());
        let item = idle.unwrap_or_else(PoisonError::into_inner).pop().flatten();
        let mut loan = Loan { pool: self, item };
        if loan.item.is_none() {
            loan.item = Some(make()?);
        }
        Ok(loan)
    }
}

impl<T> Deref for Loan<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.item.as_ref().expect("a loan is handed out with its item")
    }
}

impl<T> DerefMut for Loan<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.item.as_mut().expect("a loan is handed out with its item")
    }
}

impl<T> Drop for Loan<'_, T> {
    fn drop(&mut self) {
        lock(&self.pool.idle).push(self.item.take());
        self.pool.returned.notify_one();
    }
}
