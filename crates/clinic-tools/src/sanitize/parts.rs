//! Which kernels of a twin are built together.
//!
//! Most applications launch few of a large program's kernels, and a driver compiles all that it is
//! given. But each build has a cost of its own. So kernels are built one at a time, until that has
//! cost as much as the rest would, and then the rest are built at once.

use std::collections::HashMap;

use clinic_instrument::Kernel;

pub(super) struct Parts {
    /// What a build costs, in the units of [`Kernel::weight`]. `None` if the program must stay whole.
    overhead: Option<usize>,
    /// The number of each kernel's part, once it has one.
    numbers: HashMap<String, usize>,
    /// For each part, the lines that go before the source.
    selections: Vec<String>,
}

impl Parts {
    pub(super) fn new(overhead: Option<usize>) -> Self {
        Self { overhead, numbers: HashMap::new(), selections: Vec::new() }
    }

    /// The number of the part with `kernel`, which is one of `all`.
    pub(super) fn number(&mut self, kernel: &Kernel, all: &[Kernel]) -> usize {
        if let Some(&known) = self.numbers.get(&kernel.name) {
            return known;
        }
        let mut part = Vec::from_iter(all.iter().filter(|it| !self.numbers.contains_key(&it.name)));
        let others = part.iter().map(|it| it.weight).sum::<usize>() - kernel.weight;
        let number = self.selections.len();
        if self.overhead.is_some_and(|overhead| others > (number + 1) * overhead) {
            part = vec![kernel];
        }
        self.numbers.extend(part.iter().map(|it| (it.name.clone(), number)));
        let selected = part.iter().filter(|_| part.len() < all.len());
        self.selections.push(selected.map(|it| it.selection.as_str()).collect());
        number
    }

    pub(super) fn selection(&self, number: usize) -> &str {
        &self.selections[number]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The part of each of kernels with these weights, which are launched in order, and the selections.
    fn parts(overhead: Option<usize>, weights: &[usize]) -> (Vec<usize>, Vec<String>) {
        let kernel = |(index, &weight): (usize, &usize)| {
            let mut kernel = Kernel::default();
            (kernel.name, kernel.selection) = (index.to_string(), index.to_string());
            kernel.weight = weight;
            kernel
        };
        let all = Vec::from_iter(weights.iter().enumerate().map(kernel));
        let mut parts = Parts::new(overhead);
        (all.iter().map(|it| parts.number(it, &all)).collect(), parts.selections)
    }

    #[test]
    fn kernels_are_built_alone_until_that_has_cost_as_much_as_the_rest() {
        let (numbers, selections) = parts(Some(10), &[10; 6]);
        assert_eq!(numbers, [0, 1, 2, 2, 2, 2]);
        assert_eq!(selections, ["0", "1", "2345"]);
    }

    #[test]
    fn a_light_program_and_one_that_must_be_whole_are_built_once() {
        assert_eq!(parts(Some(10), &[500, 4, 4]), (vec![0; 3], vec![String::new()]));
        assert_eq!(parts(None, &[500; 3]), (vec![0; 3], vec![String::new()]));
    }
}
