//! What the hash programs share: batches that fit the memory that is free, and their results.

use bytemuck::Pod;
use clinic_runtime::{Buffer, Error, Queue};

/// A driver finds out that memory is short only when a buffer is first used.
pub(crate) fn allocate_now<T: Pod>(queue: &Queue, len: usize) -> Result<Buffer<T>, Error> {
    let buffer = queue.context().buffer(len)?;
    queue.write(&buffer, 0, &[T::zeroed()])?;
    Ok(buffer)
}

/// Device memory for a number of inputs.
pub(crate) struct BatchMemory<T> {
    /// The most inputs that it may be made for.
    pub(crate) limit: usize,
    made: Option<(T, usize)>,
}

impl<T> BatchMemory<T> {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, made: None }
    }

    pub(crate) fn get(&self) -> Option<&T> {
        self.made.as_ref().map(|(memory, _)| memory)
    }

    /// Memory for as many of `wanted` inputs as can be had, and their number. Where other programs
    /// hold some of the device's memory, the limit falls.
    pub(crate) fn make(
        &mut self,
        wanted: usize,
        allocate: impl Fn(usize) -> Result<T, Error>,
    ) -> Result<(&T, usize), Error> {
        loop {
            let count = wanted.min(self.limit);
            let kept = self.made.take().filter(|&(_, capacity)| capacity >= count);
            match kept.map_or_else(|| Ok((allocate(count)?, count)), Ok) {
                Err(Error::OutOfMemory) if count > 1 => self.limit = count / 2,
                made => return Ok((&self.made.insert(made?).0, count)),
            }
        }
    }
}

/// The results of each batch in turn, until a batch is empty or fails.
pub(crate) fn flatten<T, E>(
    mut next_batch: impl FnMut() -> Result<Vec<T>, E>,
) -> impl Iterator<Item = Result<T, E>> {
    let mut has_failed = false;
    let batches = std::iter::from_fn(move || {
        let results: Vec<_> = match (!has_failed).then(&mut next_batch)? {
            Ok(batch) => batch.into_iter().map(Ok).collect(),
            Err(error) => {
                has_failed = true;
                vec![Err(error)]
            }
        };
        (!results.is_empty()).then_some(results)
    });
    batches.flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn room_grows_on_demand_and_shrinks_to_the_memory_that_is_free() {
        let with_free =
            |free| move |count| (count <= free).then_some(count).ok_or(Error::OutOfMemory);
        let mut room = BatchMemory::new(100);
        assert_eq!(room.make(3, with_free(30)).unwrap(), (&3, 3));
        assert_eq!(room.make(2, with_free(0)).unwrap(), (&3, 2));
        assert_eq!(room.make(500, with_free(30)).unwrap(), (&25, 25));
        assert_eq!(room.limit, 25);
        assert!(matches!(BatchMemory::new(4).make(4, with_free(0)), Err(Error::OutOfMemory)));
    }

    #[test]
    fn results_end_after_an_error() {
        let mut batches = [Ok(vec![1, 2]), Err("lost"), Ok(vec![3])].into_iter();
        assert_eq!(
            Vec::from_iter(flatten(|| batches.next().unwrap())),
            [Ok(1), Ok(2), Err("lost")]
        );
    }
}
